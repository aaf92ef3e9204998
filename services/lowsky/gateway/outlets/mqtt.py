"""A publication at QoS 1, on a connection of its own."""

import re
import secrets
import time
from urllib.parse import quote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from lowsky.core.outlet_settings import TOPIC_SLOT, MqttSettings
from lowsky.gateway.outlets import failures
from lowsky.gateway.outlets.credentials import secret_of, tls_context
from lowsky.gateway.outlets.failures import RejectedError, UndeliveredError
from lowsky.gateway.outlets.message import Message

PROTOCOLS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}


class Mqtt:
    def __init__(self, settings: MqttSettings) -> None:
        self._settings = settings
        self._password = secret_of(settings, "password", lambda _, text: text)
        self._tls = tls_context(settings) if settings.uses_tls else None

    def send(self, message: Message) -> None:
        settings, client = self._settings, self._client()
        answers: list[ReasonCode] = []
        client.on_connect = client.on_publish = lambda _, __, ___, reason, ____: answers.append(reason)
        client.connect(settings.host, settings.port or (8883 if self._tls else 1883))
        try:
            if (answer := _await(client, answers)) is None:
                raise UndeliveredError("it hung up; check `port`, `security` and `protocol`")
            if answer.is_failure:
                raise UndeliveredError(f"it refused the connection ({answer})")
            client.publish(topic_for(settings.topic, message), message.as_json(), qos=1)
            if (answer := _await(client, answers)) is None:  # which is how some brokers refuse
                raise RejectedError("it hung up on the message", failures.VAGUE_REFUSAL_S)
            if answer.is_failure:
                patience_s = (
                    failures.VAGUE_REFUSAL_S if answer == "Quota exceeded" else failures.PLAIN_REFUSAL_S
                )
                raise RejectedError(f"it refused the message ({answer})", patience_s)
        finally:
            client.disconnect()

    def _client(self) -> Client:
        name, protocol = f"lowsky{secrets.token_hex(8)}", PROTOCOLS[self._settings.protocol]
        client = Client(CallbackAPIVersion.VERSION2, name, protocol=protocol, reconnect_on_failure=False)
        client.connect_timeout = failures.TIMEOUT_S
        client.username_pw_set(self._settings.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client


def topic_for(pattern: str, message: Message) -> str:
    """A name fills one level at most, and is never a wildcard or a broker's own $ topic."""

    def fill(slot: re.Match[str]) -> str:
        name = message.data.get(slot[1]) or ("test" if message.type == "test" else "none")
        return "".join(c if c.isprintable() and c not in "/+#$%" else quote(c, safe="") for c in name)

    return TOPIC_SLOT.sub(fill, pattern)


def _await(client: Client, answers: list[ReasonCode]) -> ReasonCode | None:
    """Nothing, if the broker hangs up."""
    deadline = time.monotonic() + failures.TIMEOUT_S
    while not answers:
        if time.monotonic() > deadline:
            raise TimeoutError
        if client.loop(1.0):
            break
    return answers.pop() if answers else None
