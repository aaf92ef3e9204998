"""One try at one message, whatever the kind of outlet."""

from lowsky.core.errors import LowskyError
from lowsky.core.outlet_settings import KINDS, Outlet
from lowsky.gateway.outlets.failures import UndeliveredError, cause_of
from lowsky.gateway.outlets.mail import Mail
from lowsky.gateway.outlets.message import Message
from lowsky.gateway.outlets.mqtt import Mqtt
from lowsky.gateway.outlets.webhook import Webhook


def deliver(outlet: Outlet, message: Message) -> UndeliveredError | None:
    """Nothing, once the receiver has said that it has the message."""
    try:
        _channel(outlet).send(message)
    except UndeliveredError as failure:
        return failure
    except Exception as error:  # a receiver's odd reply can raise nearly anything
        return UndeliveredError(cause_of(error))
    return None


def check_files(outlet: Outlet) -> None:
    """Contacts no one."""
    try:
        _channel(outlet)
    except UndeliveredError as problem:
        kind = next(kind for kind in KINDS if getattr(outlet, kind))
        raise LowskyError(f"outlet {outlet.name}: {kind}.{problem}") from None


def _channel(outlet: Outlet) -> Webhook | Mqtt | Mail:
    if outlet.webhook:
        return Webhook(outlet.webhook)
    if outlet.mqtt:
        return Mqtt(outlet.mqtt)
    assert outlet.email
    return Mail(outlet.email)
