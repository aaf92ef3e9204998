"""How well a patrol model finds things: on real pictures, and on renders of what training kept out.

Usage: python benchmarks/patrol.py [BUNDLE...]      (about 2 core-minutes a bundle, and 1 to render)
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from footage import CACHE, SHARED, made, print_table

import lowsky
from lowsky.core.bundle import SHIPPED_PATROL
from lowsky.embedded.finder import Finder
from lowsky.training.data import pictures, read_dataset
from lowsky.training.data.decoding import read_picture
from lowsky.training.evaluation.matching import centred, match
from lowsky.training.scores import average_precision

DATA = SHARED / "data"
RECIPE = Path(__file__).parents[1] / "recipes/patrol"
# The middle of the bulldozer in each photo. Model-labelled.
BULLDOZER = {
    "IMG_9402.jpg": (953, 33),
    "IMG_9403.jpg": (555, 1117),
    "IMG_9404.jpg": (801, 1400),
    "IMG_9418.jpg": (1417, 127),
    "IMG_9420.jpg": (1470, 1207),
}
HELD_OUT_SITE, HELD_OUT_LABELS = "garfield", ("excavator", "truck")
RENDERS = 200
LEAST_SCORE = 0.02


def figures(pairs, labels):
    """Precision, recall and mean IoU."""
    hits = [pair.iou for pair in pairs if pair.truth == pair.found and pair.truth in labels]
    found, truths = (sum(getattr(pair, side) in labels for pair in pairs) for side in ("found", "truth"))
    return f"{len(hits) / max(found, 1):.3f} / {len(hits) / truths:.3f} / {np.mean(hits or [0]):.3f}"


def searched(finder, data, least_score=None):
    dataset = read_dataset(data)
    samples, found = zip(
        *((s, finder.find(bgr, least_score)) for s, bgr in pictures(dataset.samples)), strict=True
    )
    return samples, found, dataset.classes


def on_real_pictures(bundle):
    finder = Finder(bundle)
    pairs = match(*searched(finder, DATA / "machines-real/hust"), "class")
    by_class = average_precision(*searched(finder, DATA / "machines-real/hust", LEAST_SCORE)).by_class
    bulldozers = 0
    for name, middle in BULLDOZER.items():
        found = finder.find(read_picture(DATA / "machines-real/caliterra" / name))
        boxes = np.array([each.box for each in found if each.label == "bulldozer"]).reshape(-1, 4)
        bulldozers += centred(np.array([[*middle, 0, 0]]), boxes).any()
    notes = json.loads((RECIPE / "ground.json").read_text())["photos"]
    hectares, false = 0, []
    for path in sorted((DATA / "ground" / HELD_OUT_SITE).iterdir()):
        bgr = read_picture(path)
        hectares += bgr[..., 0].size * notes[f"{HELD_OUT_SITE}/{path.name}"]["metres_per_pixel"] ** 2 / 1e4
        false += finder.find(bgr)
    events = list(lowsky.detect(DATA / "flight-photos/brighton", profile="patrol", model=bundle))
    return {
        "HUST excavators: precision / recall / IoU": figures(pairs, ["excavator"]),
        "HUST excavators: AP50": f"{by_class['excavator'].ap50:.3f}",
        "HUST trucks: precision / recall / IoU": figures(pairs, ["truck"]),
        "HUST trucks: AP50": f"{by_class['truck'].ap50:.3f}",
        "Caliterra photos with the bulldozer found": f"{bulldozers} of {len(BULLDOZER)}",
        "Brighton events": ", ".join(sorted(event.label for event in events)) or "none",
        "Garfield, false a hectare": f"{len(false) / hectares:.2f} ({len(false)} in {hectares:.0f} ha)",
    }


def renders(name, *options):
    def make(folder):
        command = [
            RECIPE / "render.sh",
            DATA,
            folder / "data",
            "--pictures",
            1,
            "--val",
            RENDERS,
            "--seed",
            1,
        ]
        subprocess.run(map(str, [*command, *options]), check=True, stdout=sys.stderr)

    return made(CACHE / f"patrol-{name}", make) / "data/val"


def on_renders(bundle):
    finder, rows = Finder(bundle), {}
    for name, options in {"mixed": (), "clear": ("--haze", 0), "hazy": ("--haze", 0.6)}.items():
        pairs = match(*searched(finder, renders(name, *options)), "class")
        rows[f"Renders, {name}: held-out meshes"] = figures(pairs, HELD_OUT_LABELS)
        if not options:
            rows[f"Renders, {name}: all classes"] = figures(pairs, finder.manifest.classes)
    return rows


if __name__ == "__main__":
    bundles = [Path(name) for name in sys.argv[1:]] or [SHIPPED_PATROL]
    columns = [on_real_pictures(bundle) | on_renders(bundle) for bundle in bundles]
    print_table(["", *(b.name for b in bundles)], [[row, *(c[row] for c in columns)] for row in columns[0]])
