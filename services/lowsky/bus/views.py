"""What each camera usually sees, kept so that its fault outlasts a change of gate."""

from lowsky.bus.connection import Bus
from lowsky.v1.bus_pb2 import Run, View

KEPT_S = 86_400


class Views:
    """An update of a feed starts it with none, which is how an operator accepts a new view."""

    def __init__(self, bus: Bus) -> None:
        self._redis = bus.media

    def get(self, run: Run) -> View | None:
        found = self._redis.get(_key(run))
        return View.FromString(found) if found else None

    def put(self, run: Run, view: View) -> None:
        self._redis.set(_key(run), view.SerializeToString(), ex=KEPT_S)


def _key(run: Run) -> str:
    return f"lowsky:view:{run.uid}:{run.version}"
