"""Boxes, poses, footprints and events, to and from their messages. Both sides name their fields alike."""

from dataclasses import asdict, fields
from itertools import chain
from typing import Any

from google.protobuf.message import Message

from lowsky.core import messages
from lowsky.core.place import PLACE_FIELDS
from lowsky.core.pose import Lens, Pose
from lowsky.v1 import bus_pb2, common_pb2
from lowsky.v1.events_pb2 import Event

VERDICT_FIELDS = ("rule", "severity")
_POSE_FIELDS = [field.name for field in fields(Pose) if field.name != "lens"]


def pack_box(box: messages.Box) -> common_pb2.Box:
    x, y, width, height = box
    return common_pb2.Box(x=x, y=y, width=width, height=height)


def unpack_box(packed: common_pb2.Box) -> messages.Box:
    return packed.x, packed.y, packed.width, packed.height


def pack_pose(pose: Pose) -> common_pb2.Pose:
    known = {name: getattr(pose, name) for name in _POSE_FIELDS}
    return common_pb2.Pose(**known, lens=common_pb2.Lens(**asdict(pose.lens)) if pose.lens else None)


def unpack_pose(packed: common_pb2.Pose) -> Pose:
    known = _known(packed)
    if "horizontal_fov" in known:
        known["lens"] = Lens.from_fov(known.pop("horizontal_fov"))
    elif "lens" in known:
        known["lens"] = Lens(**_known(packed.lens))
    return Pose(**known)


def pack_footprint(footprint: messages.Footprint) -> bus_pb2.Footprint:
    shown, searched = (chain.from_iterable(each) for each in (footprint.shown, footprint.searched))
    return bus_pb2.Footprint(shown=shown, searched=searched, flaw=footprint.flaw or "")


def unpack_footprint(packed: bus_pb2.Footprint) -> messages.Footprint:
    shown, searched = (
        tuple(zip(flat[::2], flat[1::2], strict=True)) for flat in (packed.shown, packed.searched)
    )
    return messages.Footprint(shown, searched, packed.flaw or None)


def unpack_event(packed: Event, track: int = 0) -> messages.Event:
    """Without its evidence."""
    optional = (*PLACE_FIELDS, *VERDICT_FIELDS, "alert_time", "merged_into")
    known = {name: value for name, value in _known(packed).items() if name in optional}
    return messages.Event(
        packed.id, packed.feed, track, packed.label, packed.score, packed.start, packed.end, **known
    )


def copy_fields(event: messages.Event, packed: Event, names: tuple[str, ...]) -> None:
    """What the event doesn't know is cleared in the message."""
    for name in names:
        if (value := getattr(event, name)) is None:
            packed.ClearField(name)  # type: ignore[arg-type]
        else:
            setattr(packed, name, value)


def _known(packed: Message) -> dict[str, Any]:
    return {field.name: tuple(value) if field.is_repeated else value for field, value in packed.ListFields()}
