"""Unpacks a parcel into what fusion takes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.messages import Detection, Footprint, Scan, detections_of
from lowsky.rpc.places import pack_footprint, unpack_footprint, unpack_pose
from lowsky.rpc.regions import unpack_answers
from lowsky.v1.bus_pb2 import Look, Parcel, Stamp


class Seen(NamedTuple):
    stamp: Stamp
    scan: Scan
    detections: list[Detection]


def look_of(seen: Seen, camera: CameraSettings) -> Look:
    pose, footprint = camera.complete(seen.scan.pose), seen.scan.footprint
    aircraft = [] if pose.lat is None or pose.lon is None or seen.stamp.fault else [pose.lat, pose.lon]
    return Look(index=seen.stamp.index, aircraft=aircraft, footprint=pack_footprint(footprint or Footprint()))


def scans_of(parcel: Parcel) -> Iterator[Seen]:
    named = [scan.named for scan in parcel.scans]
    regions = sum(map(len, named))
    answers = (
        detections_of(named, unpack_answers(parcel.answers, regions)) if regions else [[] for _ in named]
    )
    for packed, detections in zip(parcel.scans, answers, strict=True):
        stamp, xy = packed.stamp, packed.candidates_xy[:]
        scan = Scan(
            stamp.index,
            stamp.time,
            (stamp.width, stamp.height),
            camera=np.array(packed.camera[:]).reshape(2, 3) if packed.camera else None,
            candidates=dict(zip(packed.candidates, zip(xy[::2], xy[1::2], strict=True), strict=True)),
            regions=None,
            utc=stamp.utc if stamp.HasField("utc") else None,
            pose=unpack_pose(stamp.pose) if stamp.HasField("pose") else None,
            looked=packed.looked,
            footprint=unpack_footprint(packed.footprint) if packed.HasField("footprint") else None,
        )
        yield Seen(stamp, scan, detections)
