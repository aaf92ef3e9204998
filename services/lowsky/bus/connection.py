"""The two Redis roles."""

from importlib.resources import files
from typing import Any, NamedTuple

import redis
from redis.backoff import NoBackoff
from redis.maint_notifications import MaintNotificationsConfig
from redis.retry import Retry

from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError

BusError = redis.RedisError
type Command = tuple[str | bytes | int | float, ...]
type Client = Any  # redis-py types each reply as a union of every form that it could take


class Memory(NamedTuple):
    used: int  # bytes
    limit: int  # 0 if there is none
    evicted: int  # keys, since the server started


class Bus:
    """Feeds, leases and events are in `durable`. `media` may be emptied at any moment."""

    def __init__(self, deployment: Deployment) -> None:
        deployment.require("redis_url", "media_redis_url")
        self.durable = _connect(deployment.redis_url, "LOWSKY_REDIS_URL")
        self.media = _connect(deployment.media_redis_url, "LOWSKY_MEDIA_REDIS_URL")

    def media_memory(self) -> Memory:
        info = self.media.info()
        return Memory(info["used_memory"], info.get("maxmemory", 0), info["evicted_keys"])

    def script(self, *names: str) -> Any:
        """The Lua files of these names, joined, to be run in the durable Redis."""
        texts = (files("lowsky.bus").joinpath(f"lua/{name}.lua").read_text("utf-8") for name in names)
        return self.durable.register_script("\n".join(texts))


def _connect(url: str, setting: str) -> Client:
    try:
        return redis.Redis.from_url(
            url,
            protocol=2,
            max_connections=4000,  # a thread for each feed, watch and push
            socket_connect_timeout=2,
            retry=Retry(NoBackoff(), 0),  # a write whose reply was lost must not be sent again unseen
            maint_notifications_config=MaintNotificationsConfig(enabled=False),
        )
    except ValueError:
        raise LowskyError(f"{setting}: should be like redis://:password@host:6379, or rediss://") from None


def written_utc(entry_id: bytes) -> float:
    """When a stream entry was added, by Redis's clock."""
    return int(entry_id.partition(b"-")[0]) / 1000
