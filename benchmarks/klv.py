"""How far a KLV file's poses, cast through lowsky's camera model, land from its own frame-centre tags.

Usage: python benchmarks/klv.py [FILE]. The last line is JSON.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from lowsky.core.settings import MapSettings
from lowsky.geo.earth import LocalFrame
from lowsky.geo.ground import Ground
from lowsky.telemetry.files import read_log
from lowsky.telemetry.klv import KlvReader
from lowsky.telemetry.track import Track

TRUCK = Path(__file__).parents[2] / "shared/data/telemetry/klv/Truck.klv"
SIZE_WH = (1280, 720)


def misses(path):
    """Metres, for each packet. The ground is flat, at the height that the packet gives its frame centre."""
    track, ground = Track(read_log(path)), Ground(MapSettings())
    packets = list(KlvReader(Counter()).feed(path.read_bytes()))
    for items in packets:
        _, pose = track.at(items["utc"] - packets[0]["utc"])
        (place,) = ground.locate(pose, SIZE_WH, [np.divide(SIZE_WH, 2)])
        east, north, _ = LocalFrame(items["centre_lat"], items["centre_lon"]).to_local(place.lat, place.lon)
        yield np.hypot(east, north)


if __name__ == "__main__":
    metres = list(misses(Path(sys.argv[1]) if sys.argv[1:] else TRUCK))
    median, p95 = np.percentile(metres, [50, 95]).round(2).tolist()
    print(json.dumps({"packets": len(metres), "median_m": median, "p95_m": p95}))
