"""What an uploaded patrol didn't see of its route."""

from grpc import StatusCode

from lowsky.bus.uploads import UploadNotes
from lowsky.core.patrol import Look, Stretch
from lowsky.core.settings import Settings
from lowsky.gateway.refusals import RefusedError
from lowsky.gateway.surroundings import maps_of
from lowsky.rpc.places import unpack_footprint
from lowsky.v1 import bus_pb2, feeds_pb2


def coverage(record: bus_pb2.FeedRecord, ended: bool, notes: UploadNotes) -> feeds_pb2.GetCoverageResponse:
    from lowsky.geo.coverage import unseen_stretches  # its libraries are slow to load

    settings, name = Settings.from_json(record.settings_json), record.feed.id
    if record.feed.kind != feeds_pb2.FEED_KIND_UPLOADED or settings.profile != "patrol":
        raise RefusedError(StatusCode.FAILED_PRECONDITION, f"{name!r} is not an uploaded patrol")
    if not (route := maps_of(record, notes)[0]):
        raise RefusedError(StatusCode.FAILED_PRECONDITION, f"{name!r} was uploaded without a route")
    looks = [_unpacked(name, look) for look in notes.looks(record.uid)]
    route_m, unseen = unseen_stretches(route, looks, settings.map.corridor_m)
    return feeds_pb2.GetCoverageResponse(
        ended=ended,
        route_m=round(route_m, 2),
        corridor_m=settings.map.corridor_m,
        unseen=map(_packed, unseen),
    )


def _unpacked(name: str, look: bus_pb2.Look) -> Look:
    """Coverage needs the pictures' order, and not their times."""
    aircraft = (look.aircraft[0], look.aircraft[1]) if look.aircraft else None
    return Look(name, look.index, 0.0, None, aircraft, unpack_footprint(look.footprint))


def _packed(stretch: Stretch) -> feeds_pb2.Stretch:
    lats, lons = zip(*stretch.path, strict=True)
    known = {name: getattr(stretch, name) for name in ("line", "from_m", "to_m", "length_m", "reason")}
    return feeds_pb2.Stretch(**known, lats=lats, lons=lons)
