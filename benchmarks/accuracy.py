"""Scores models on sky-video/val, as it is and at a quarter of the brightness.

Usage: python benchmarks/accuracy.py [BUNDLE ...]      (the shipped model by default)
"""

import sys
import tempfile
from pathlib import Path

from footage import CACHE, SHARED, VAL, made, print_table, scores

import lowsky
from lowsky.core.bundle import SHIPPED
from lowsky.training.clips import find_clips
from lowsky.training.conditions import Conditions, refilm

FIGURES = ("found_f1", "class_f1", "iou_f1", "alerted", "false", "alert_s", "per_alerted")


def darken(folder):
    for clip in find_clips(VAL):
        refilm(clip, Conditions(brightness=0.25, crf=14), folder / clip.video.name)


def main(bundles):
    footage = {"normal": VAL, "dark": made(CACHE / "dark", darken)}
    for bundle in bundles:
        rows = []
        for light, clips in footage.items():
            with tempfile.TemporaryDirectory() as out:
                list(lowsky.detect(clips, out=out, model=bundle, evidence=False))
                for sensor, figures in scores(clips, out).items():
                    cells = [figures[name] for name in FIGURES]
                    rows.append(
                        [
                            f"{light}, {sensor}",
                            *("{} of {}".format(*c) if isinstance(c, list) else c for c in cells),
                        ]
                    )
        print_table([bundle.name, *FIGURES], rows)
        traffic = list(lowsky.detect(SHARED / "data/no-aircraft", model=bundle))
        print(
            f"no-aircraft: {len(traffic)} events, {sum(e.alert_time is not None for e in traffic)} alerts\n"
        )


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or [SHIPPED])
