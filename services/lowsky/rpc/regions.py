"""Regions and answers, to and from their bytes."""

from itertools import pairwise

import numpy as np

from lowsky.core.crops import PATH_SHAPE
from lowsky.core.messages import Floats, Regions
from lowsky.v1 import detector_pb2

PART_REGIONS = 512
PART_BYTES = 8 * 2**20


def pack_regions(regions: Regions) -> detector_pb2.Regions:
    return detector_pb2.Regions(
        crop_shape=regions.crops.shape[1:],
        crops=regions.crops.tobytes(),
        paths=regions.paths.tobytes(),
        centres_xy=regions.centres_xy.tobytes(),
        steps=regions.steps.tobytes(),
        sizes_wh=regions.sizes_wh.tobytes(),
        slots=regions.slots.tobytes(),
        tiled=regions.tiled,
    )


def unpack_regions(packed: detector_pb2.Regions) -> Regions:
    """Candidates don't travel with their regions. ValueError means that the arrays don't fit together."""
    steps = np.frombuffer(packed.steps, np.float32)
    slots = np.frombuffer(packed.slots, np.int32).reshape(len(steps))
    if (slots[:1] != 0).any() or ((slots[1:] != 0) & (np.diff(slots) != 1)).any():
        raise ValueError("each frame's slots should count up from 0")
    return Regions(
        candidates=[],
        crops=np.frombuffer(packed.crops, np.uint8).reshape(len(steps), *packed.crop_shape),
        paths=np.frombuffer(packed.paths, np.float32).reshape(len(steps), *PATH_SHAPE),
        centres_xy=np.frombuffer(packed.centres_xy, np.float32).reshape(len(steps), 2),
        steps=steps,
        sizes_wh=np.frombuffer(packed.sizes_wh, np.float32).reshape(len(steps), 2),
        slots=slots,
        tiled=packed.tiled,
    )


def in_parts(regions: Regions) -> list[Regions]:
    """At least one part, each fit for one call and one batch. A frame's crops stay together."""
    count = len(regions.steps)
    most = min(PART_BYTES * count // max(regions.crops.nbytes, 1), PART_REGIONS)
    bounds = [0]
    for first, end in pairwise([*np.flatnonzero(regions.slots == 0).tolist(), count]):
        if end - bounds[-1] > most and first > bounds[-1]:
            bounds.append(first)
    return [regions.part(first, end) for first, end in pairwise([*bounds, count])]


def unpack_answers(answers: bytes, regions: int) -> Floats:
    return np.frombuffer(answers, np.float32).reshape(regions, -1)
