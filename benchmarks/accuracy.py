"""Scores models on sky-video/val, and on traffic without aircraft.

Usage: python benchmarks/accuracy.py [BUNDLE ...]      (the shipped model by default)
"""

import sys
import tempfile
from pathlib import Path

from footage import SHARED, VAL, cells, print_table, scores

import lowsky
from lowsky.core.bundle import SHIPPED

FIGURES = ("found_f1", "class_f1", "iou_f1", "alerted", "false", "alert_s", "per_alerted")


def main(bundles):
    for bundle in bundles:
        with tempfile.TemporaryDirectory() as out:
            list(lowsky.detect(VAL, out=out, model=bundle, evidence=False))
            rows = [[sensor, *cells(figures, FIGURES)] for sensor, figures in scores(VAL, out).items()]
        print_table([bundle.name, *FIGURES], rows)
        traffic = list(lowsky.detect(SHARED / "data/no-aircraft", model=bundle))
        print(
            f"no-aircraft: {len(traffic)} events, {sum(e.alert_time is not None for e in traffic)} alerts\n"
        )


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or [SHIPPED])
