"""Scores models on sky-video/val, as it is, at a quarter of the brightness and with noise.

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
from lowsky.training.data import read_dataset
from lowsky.training.evaluation.evaluate import Evaluation, Request
from lowsky.training.evaluation.wording import figure
from lowsky.training.evaluation.worsening import Worsening

FIGURES = ("found_f1", "class_f1", "iou_f1", "alerted", "false", "alert_s", "per_alerted")


def darken(folder):
    for clip in find_clips(VAL):
        refilm(clip, Conditions(brightness=0.25, crf=14), folder / clip.video.name)


def under_noise(bundle):
    dataset, rows = read_dataset(VAL), []
    for snr_db in (None, 20, 10):
        result = Evaluation(dataset, Request(VAL, bundle, worsening=Worsening(snr_db=snr_db))).run()
        overall, alerts = result["overall"], result["alerts"]
        rates = [*map(overall.get, ("precision", "recall", "ap50")), result["classes_ignored"]["ap50"]]
        alerted = f"{alerts['clips_alerted']} of {alerts['clips_due']}"
        rows.append([f"{snr_db} dB" if snr_db else "none", *map(figure, rates), alerted, alerts["false"]])
    print_table(["noise", "precision", "recall", "AP50", "AP50, any class", "alerted", "false alerts"], rows)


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
        under_noise(bundle)
        traffic = list(lowsky.detect(SHARED / "data/no-aircraft", model=bundle))
        print(
            f"no-aircraft: {len(traffic)} events, {sum(e.alert_time is not None for e in traffic)} alerts\n"
        )


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or [SHIPPED])
