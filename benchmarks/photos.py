"""Places known pixels of a flight's photos, and measures the errors and how well `error_m` covers them.

    python benchmarks/photos.py FOLDER TRUTH.csv

The truth has the columns image, col, row, lat and lon. The last line is the result with the overlap check.
"""

import argparse
import csv
import json
import math
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from lowsky.core.settings import MapSettings
from lowsky.geo.earth import to_ecef
from lowsky.geo.ground import Ground
from lowsky.telemetry.flight import Flight
from lowsky.telemetry.photo import read_photo


def measure(photos, truth):
    ground, errors, radii = Ground(MapSettings()), [], []
    for name, photo in photos.items():
        pixels = [(float(row["col"]), float(row["row"])) for row in truth[name]]
        for place, row in zip(ground.locate(photo.pose, photo.size_wh, pixels), truth[name], strict=True):
            if place.lat is not None:
                true = to_ecef(float(row["lat"]), float(row["lon"]))
                errors.append(math.dist(to_ecef(place.lat, place.lon), true))
                radii.append(place.error_m)
    figures = {
        "median_m": np.median(errors),
        "p95_m": np.percentile(errors, 95),
        "max_m": max(errors),
        "covered": np.mean(np.less_equal(errors, radii)),
        "median_error_m": np.median(radii),
        "largest_error_m": max(radii),
    }
    return {"photos": len(photos), "placed": len(errors)} | {
        k: round(float(v), 2) for k, v in figures.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("truth", type=Path)
    arguments = parser.parse_args()
    truth = defaultdict(list)
    for row in csv.DictReader(arguments.truth.read_text().splitlines()):
        truth[row["image"]].append(row)

    tagged = {name: read_photo(arguments.folder / name) for name in truth}
    undoubted = {name: photo for name, photo in tagged.items() if not photo.doubt}
    print(json.dumps({"pose": "tags alone, without photos that a viewer saved"} | measure(undoubted, truth)))

    start = time.process_time()
    flight = Flight(arguments.folder / name for name in truth)
    checked = {name: flight.photo(arguments.folder / name) for name in truth}
    cost = {"cpu_ms_per_photo": round(1000 * (time.process_time() - start) / len(truth))}
    print(json.dumps({"pose": "tags and overlap"} | measure(checked, truth) | cost))


if __name__ == "__main__":
    main()
