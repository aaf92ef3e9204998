"""Regions and answers, to and from their bytes."""

import numpy as np

from lowsky.core.crops import CROP_PLANES, CROP_SIZE, PATH_POINTS
from lowsky.core.messages import Floats, Regions
from lowsky.v1 import detector_pb2


def pack_regions(regions: Regions) -> detector_pb2.Regions:
    return detector_pb2.Regions(
        crops=regions.crops.tobytes(),
        paths=regions.paths.tobytes(),
        centres_xy=regions.centres_xy.tobytes(),
        steps=regions.steps.tobytes(),
    )


def unpack_regions(packed: detector_pb2.Regions) -> Regions:
    """Candidates don't travel with their regions. ValueError means that the arrays don't fit together."""
    steps = np.frombuffer(packed.steps, np.float32)
    return Regions(
        candidates=[],
        crops=np.frombuffer(packed.crops, np.uint8).reshape(len(steps), CROP_PLANES, CROP_SIZE, CROP_SIZE),
        paths=np.frombuffer(packed.paths, np.float32).reshape(len(steps), PATH_POINTS, 2),
        centres_xy=np.frombuffer(packed.centres_xy, np.float32).reshape(len(steps), 2),
        steps=steps,
    )


def unpack_answers(answers: bytes, regions: int) -> Floats:
    return np.frombuffer(answers, np.float32).reshape(regions, -1)
