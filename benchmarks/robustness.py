"""Scores a model on sky-video/val in noise, in the dark, at lower frame rates and at each sensitivity.

Usage: python benchmarks/robustness.py [BUNDLE]      (the shipped model by default)

Frames are worsened as they are decoded, so no encoder smooths the noise. Dropped frames aren't scored.
"""

import itertools
import sys
import tempfile
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
from footage import SHARED, VAL, cells, print_table

from lowsky.core.messages import UNKNOWN
from lowsky.core.settings import FusionSettings, Settings
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from lowsky.fusion.fusion import Fusion
from lowsky.training.clips import find_clips
from lowsky.training.conditions import grainy

sys.path.append(str(SHARED))
import score_sky

FIGURES = ("found_f1", "class_f1", "alerted", "false", "alert_s")
BLACK = 16


def noisy(snr_db):
    def worsen(frames):
        first = next(frames)
        signal = np.sqrt(np.mean(np.square(first.luma - float(BLACK))))
        return grainy(
            itertools.chain([first], frames), signal / 10 ** (snr_db / 20), np.random.default_rng(0)
        )

    return worsen


def dark(frames):
    return (replace(f, luma=cv2.convertScaleAbs(f.luma, alpha=1 / 4, beta=BLACK * 3 / 4)) for f in frames)


CONDITIONS = {
    "Noise at 20 dB": noisy(20),
    "Noise at 10 dB": noisy(10),
    "A quarter of the brightness": dark,
    "15 frames/s": lambda frames: itertools.islice(frames, 0, None, 2),
    "10 frames/s": lambda frames: itertools.islice(frames, 0, None, 3),
}


def seen_in(frames, detector):
    """Each frame's scan and detections, ready for fusion."""
    seen = []
    analysis = Analysis("", Settings(), detector, False, lambda batch: seen.extend(batch.scans))
    for frame in frames:
        analysis.process(frame)
    analysis.finish()
    return seen


def fused(seen, model, settings):
    detections, events = [], []
    for clip, frames in seen.items():
        fusion = Fusion(str(clip.video), settings, model)
        for update in [*itertools.starmap(fusion.process, frames), fusion.finish()]:
            detections += [asdict(each) | {"source": str(clip.video)} for each in update.sightings]
            events += [event.record() for event in update.closed]
    return detections, events


def scored(seen, model, sensitivity=FusionSettings.sensitivity):
    with tempfile.TemporaryDirectory() as folder:
        clips = [Path(folder, clip.video.name) for clip in seen]
        for copy, (clip, frames) in zip(clips, seen.items(), strict=True):
            header, *rows = clip.video.with_suffix(".csv").read_text().splitlines()
            kept = {str(scan.frame) for scan, _ in frames}
            copy.with_suffix(".csv").write_text(
                "\n".join([header, *(r for r in rows if r.split(",")[0] in kept)])
            )
        settings = Settings(fusion=FusionSettings(sensitivity=sensitivity))
        return cells(score_sky.score(clips, *fused(seen, model, settings)), FIGURES)


def calibration(seen, model):
    """A detection is right if it lies on a labelled thing of its class."""
    labels, bands = {str(clip.video): clip.labels() for clip in seen}, defaultdict(list)
    for found in fused(seen, model, Settings())[0]:
        if found["label"] != UNKNOWN:
            truths = labels[found["source"]][found["frame"]]
            right = any(
                name == found["label"] and score_sky.centred(found["box"], box) for name, box in truths
            )
            bands[min(int(found["score"] * 5), 4)].append((found["score"], right))
    rows = [
        [f"{band / 5:g} to {(band + 1) / 5:g}", len(found), *np.mean(found, axis=0).round(2)]
        for band, found in sorted(bands.items())
    ]
    print_table(["score", "detections", "mean score", "share that is right"], rows)


def main(bundle):
    cv2.setNumThreads(1)
    detector, clips = Detector(bundle), find_clips(VAL)
    model, seen = detector.manifest, {clip: seen_in(clip.frames(), detector) for clip in clips}
    print_table(["sensitivity", *FIGURES], [[s, *scored(seen, model, s)] for s in (0, 0.25, 0.5, 0.75, 1)])
    calibration(seen, model)
    rows = [
        [name, *scored({clip: seen_in(worsen(clip.frames()), detector) for clip in clips}, model)]
        for name, worsen in CONDITIONS.items()
    ]
    print_table(["video", *FIGURES], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
