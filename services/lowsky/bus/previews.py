"""Small pictures of the live feeds that someone is looking at, and what fusion saw in each."""

from collections.abc import Iterable, Sequence

from lowsky.bus.connection import Bus
from lowsky.core.messages import Sighting
from lowsky.v1.bus_pb2 import Stamp
from lowsky.v1.common_pb2 import Box
from lowsky.v1.feeds_pb2 import Preview

WANTED_S = 5  # after the last request
KEPT_S = 6  # a hovering patrol looks only every 4 s
BOXES_WAIT_MS = 1500  # if fusion is further behind, the newest picture is shown without boxes


class Previews:
    def __init__(self, bus: Bus) -> None:
        self._redis = bus.media

    def wanted(self, uids: Sequence[str]) -> list[bool]:
        return (
            [bool(flag) for flag in self._redis.mget([_key(uid, "wanted") for uid in uids])] if uids else []
        )

    def put_picture(self, uid: str, stamp: Stamp, jpeg: bytes) -> None:
        pipe = self._redis.pipeline(transaction=False)
        pipe.set(_picture_key(uid, preview := _preview_of(stamp)), jpeg, ex=KEPT_S)
        pipe.set(_key(uid, "newest"), preview.SerializeToString(), ex=KEPT_S)
        pipe.execute()

    def put_sightings(self, uid: str, stamp: Stamp, sightings: Iterable[Sighting]) -> None:
        preview = _preview_of(stamp)
        for sighting in sightings:
            x, y, width, height = sighting.box
            box = Box(x=x, y=y, width=width, height=height)
            preview.tracked.add(label=sighting.label, score=sighting.score, box=box)
        self._redis.set(_key(uid, "fused"), preview.SerializeToString(), ex=KEPT_S)

    def ask(self, uid: str) -> Preview | None:
        """Gives the best that there is, and has more made."""
        pipe = self._redis.pipeline(transaction=False)
        pipe.set(_key(uid, "wanted"), 1, ex=WANTED_S)
        pipe.mget(_key(uid, "newest"), _key(uid, "fused"))
        newest, fused = (Preview.FromString(found or b"") for found in pipe.execute()[1])
        behind_ms = newest.arrived_at.ToMilliseconds() - fused.arrived_at.ToMilliseconds()
        preview = fused if behind_ms <= BOXES_WAIT_MS else newest
        preview.jpeg = self._redis.get(_picture_key(uid, preview)) or b""
        return preview if preview.jpeg else None


def _preview_of(stamp: Stamp) -> Preview:
    preview = Preview(width=stamp.width, height=stamp.height)
    preview.arrived_at.FromMilliseconds(round(stamp.arrival_utc * 1000))
    return preview


def _picture_key(uid: str, preview: Preview) -> str:
    return _key(uid, str(preview.arrived_at.ToMilliseconds()))


def _key(uid: str, part: str) -> str:
    return f"lowsky:preview:{uid}:{part}"
