"""An HTTP POST, signed as Standard Webhooks says."""

import base64
import hmac
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection, RemoteDisconnected, responses

from lowsky.core.outlet_settings import WebhookSettings, plain_ascii, signing_key, web_address
from lowsky.gateway.outlets import failures
from lowsky.gateway.outlets.credentials import secret_of, tls_context
from lowsky.gateway.outlets.failures import RejectedError, UndeliveredError
from lowsky.gateway.outlets.message import Message

BUSY = {408, 425, 429, 502, 503, 504}
ABOUT_THE_MESSAGE = {400, 409, 413, 415, 422}
LONGEST_RETRY_AFTER_S = 300


class Webhook:
    def __init__(self, settings: WebhookSettings) -> None:
        url, key = secret_of(settings, "url", web_address), secret_of(settings, "secret", signing_key)
        assert url and key
        self._url, self._key = url, key
        self._authorization = secret_of(settings, "authorization", plain_ascii)
        self._tls = tls_context(settings) if url.scheme == "https" else None

    def send(self, message: Message) -> None:
        body, now = message.as_json(), int(time.time())
        signature = hmac.digest(self._key, f"{message.key}.{now}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "user-agent": "lowsky",
            "webhook-id": message.key,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        } | ({"authorization": self._authorization} if self._authorization else {})
        target = (self._url.path or "/") + f"?{self._url.query}" * bool(self._url.query)
        with closing(self._connection()) as connection:
            connection.request("POST", target, body, headers)
            try:
                with connection.getresponse() as reply:  # its body may be endless, and isn't read
                    _check(reply.status, reply.getheader("retry-after", ""))
            except RemoteDisconnected:  # as when a handler crashes
                raise RejectedError("it hung up on the message", failures.VAGUE_REFUSAL_S) from None

    def _connection(self) -> HTTPConnection:
        """http.client follows no redirect, and takes no proxy from the environment."""
        if self._tls:
            return HTTPSConnection(self._url.netloc, timeout=failures.TIMEOUT_S, context=self._tls)
        return HTTPConnection(self._url.netloc, timeout=failures.TIMEOUT_S)


def _check(status: int, retry_after: str) -> None:
    if 200 <= status < 300:
        return
    cause = f"it answered {status} {responses.get(status, '')}".rstrip()
    wait_s = min(float(retry_after), LONGEST_RETRY_AFTER_S) if retry_after.isdecimal() else 0
    if 300 <= status < 400:
        raise UndeliveredError(f"{cause}, and redirects aren't followed")
    if status in BUSY:
        raise UndeliveredError(cause, wait_s)
    is_plain = status in ABOUT_THE_MESSAGE
    raise RejectedError(cause, failures.PLAIN_REFUSAL_S if is_plain else failures.VAGUE_REFUSAL_S, wait_s)
