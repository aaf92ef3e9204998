"""The Python client of the gateway. It needs only the `client` extra."""

from lowsky.core.errors import LowskyError

try:
    from lowsky.client.client import Client
    from lowsky.client.errors import CallError
    from lowsky.client.pictures import Frame
    from lowsky.client.watch import Watch
    from lowsky.v1.common_pb2 import Pose
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in ("google", "grpc"):
        raise
    raise LowskyError(
        "the client needs grpcio and protobuf: install lowsky with its `client` extra"
    ) from None

__all__ = ["CallError", "Client", "Frame", "Pose", "Watch"]
