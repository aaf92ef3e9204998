"""Finds flying things in one picture, by showing it to the stages as a short video in which nothing moves.

This is for the models that can only name a candidate: those of regions and of patches.
"""

import math
from collections.abc import Callable

import cv2

from lowsky.core.bundle import Manifest
from lowsky.core.messages import Floats, Frame, Pixels, Regions, Sighting, detections_of
from lowsky.core.settings import GateSettings, Settings
from lowsky.fusion.fusion import Fusion
from lowsky.gate.gate import Gate
from lowsky.preprocess.preprocess import Preprocess

FRAME_S = 1 / 15  # each frame is a beat
FRAMES = 14  # enough to name every candidate, and short of the gate's second sweep


def find_in_still(bgr: Pixels, model: Manifest, answer: Callable[[Regions], Floats]) -> list[Sighting]:
    """One sighting for each object, the surest first. `answer` is called at most once."""
    gate, luma = Gate(GateSettings(), model=model), cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    scans = [gate.process(Frame(index, index * FRAME_S, luma, bgr=lambda: bgr)) for index in range(FRAMES)]
    cut = [scan.regions for scan in scans if scan.regions]
    if not cut:
        return []
    regions = Regions.joined(cut)
    regions.paths[:, 1:] = math.nan  # a picture doesn't show that a thing has kept still
    answers = answer(Preprocess(model.ace).process(regions))
    named = [scan.regions.candidates if scan.regions else [] for scan in scans]
    fusion = Fusion("picture", Settings(), model)
    updates = [fusion.process(*seen) for seen in zip(scans, detections_of(named, answers), strict=True)]
    return sorted(updates[-1].sightings, key=lambda sighting: -sighting.score)
