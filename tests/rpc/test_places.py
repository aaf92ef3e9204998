from dataclasses import fields

from lowsky.core import messages
from lowsky.core.place import PLACE_FIELDS
from lowsky.core.pose import Lens, Pose
from lowsky.rpc.places import VERDICT_FIELDS, copy_fields, pack_pose, unpack_event, unpack_pose
from lowsky.v1 import common_pb2
from lowsky.v1.events_pb2 import Event


def test_every_field_of_a_pose_survives_and_zero_is_not_unknown():
    numbers = [field.name for field in fields(Pose) if field.name not in ("lens", "notes")]
    lens = Lens(1.5, 1.25, 0.01, -0.02, (0.1, 0, 0, 0), 0)
    for pose in Pose(), Pose(**{name: n for n, name in enumerate(numbers)}, lens=lens, notes=("a", "b")):
        assert unpack_pose(common_pb2.Pose.FromString(pack_pose(pose).SerializeToString())) == pose


def test_a_pushed_pose_needs_only_what_is_known():
    assert unpack_pose(common_pb2.Pose(yaw=0, horizontal_fov=60)) == Pose(yaw=0, lens=Lens.from_fov(60))


def test_every_field_of_a_place_survives_and_can_be_cleared():
    names, packed = (*PLACE_FIELDS, *VERDICT_FIELDS), Event(id="a", feed="b", label="drone", end=2)
    is_text = {field.name: field.type == field.TYPE_STRING for field in Event.DESCRIPTOR.fields}
    for known in {name: name if is_text[name] else n for n, name in enumerate(names)}, {}:
        event = messages.Event("a", "b", 0, "drone", 0, 0, 2, **known)
        copy_fields(event, packed, names)
        assert unpack_event(packed) == event
