"""After a break in a live feed, finds the open event that a new track carries on."""

import math
from collections.abc import Sequence

from lowsky.core.messages import UNKNOWN, Event
from lowsky.fusion.track import LONGEST_PREDICTION_S, WANDER_PX_PER_S
from lowsky.geo.earth import to_ecef
from lowsky.v1.bus_pb2 import Sighting, Trail

LONGEST_BREAK_S = 60.0
OTHER_LABEL = 0.3  # of the reach: a track's first label is often wrong


def carried_on(orphans: Sequence[Trail], label: str, first: Sighting, width: int) -> Trail | None:
    def cost(orphan: Trail) -> float:
        differs = label != orphan.event.label and UNKNOWN not in (label, orphan.event.label)
        return _share_of_reach(orphan, first, width) + OTHER_LABEL * differs

    nearest = min(orphans, key=cost, default=None)
    return nearest if nearest is not None and cost(nearest) <= 1 else None


def stood_there(orphans: Sequence[Trail], new: Event) -> Trail | None:
    """What stands on the ground is known again by its place on the map, wherever the camera has got to."""
    assert new.lat is not None and new.lon is not None
    here = to_ecef(new.lat, new.lon)

    def cost(orphan: Trail) -> float:
        old = orphan.event
        return math.dist(here, to_ecef(old.lat, old.lon)) / math.hypot(old.error_m, new.error_m or 0, 1)

    alike = (orphan for orphan in orphans if orphan.event.HasField("lat") and orphan.event.label == new.label)
    nearest = min(alike, key=cost, default=None)
    return nearest if nearest is not None and cost(nearest) <= 1 else None


def _share_of_reach(orphan: Trail, first: Sighting, width: int) -> float:
    """Only unwatched time widens the reach for long: an object that flew on in view would have been seen."""
    if not orphan.sightings or orphan.unwatched > LONGEST_BREAK_S:
        return math.inf
    before, last = orphan.sightings[0], orphan.sightings[-1]
    speed = math.dist(_centre(before), _centre(last)) / max(last.time - before.time, 0.1)
    seconds = max(min(first.time - last.time, orphan.unwatched + LONGEST_PREDICTION_S), 0.5)
    wander = WANDER_PX_PER_S * max(width / 1280, 1)
    reach = 2 * max(last.box.width, last.box.height, 4) + (speed + wander) * seconds
    return math.dist(_centre(last), _centre(first)) / reach


def _centre(sighting: Sighting) -> tuple[float, float]:
    return sighting.box.x + sighting.box.width / 2, sighting.box.y + sighting.box.height / 2
