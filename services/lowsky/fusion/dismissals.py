"""A feed's quiet spots, from the events that operators have dismissed."""

from lowsky.bus.events import EventIndex
from lowsky.bus.reviews import deciding
from lowsky.fusion.quiet import QuietSpot
from lowsky.rpc.places import unpack_box, unpack_pose


def quiet_spots(index: EventIndex, feed_id: str) -> dict[str, QuietSpot]:
    """By the id of the dismissed event."""
    spots = {event.id: deciding(event.reviews).spot for event in index.silencing(feed_id)}
    return {id: QuietSpot(unpack_box(spot.box), unpack_pose(spot.camera_pose)) for id, spot in spots.items()}
