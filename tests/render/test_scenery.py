import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lowsky.render.shapes import KINDS

SCENERY = [name for name, kind in KINDS.items() if kind.label in ("structure", None)]
LABELS = Path(__file__).parents[2] / "recipes/patrol/ground.json"


@pytest.mark.parametrize("name", SCENERY)
def test_scenery_varies_and_stands_centred_on_the_ground(name):
    kind = KINDS[name]
    members = [kind.make(np.random.default_rng(seed)) for seed in range(20)]
    shortest, longest = (3, 36) if kind.label else (0.3, 45)
    for mesh in members:
        low, high = mesh.triangles.min(axis=(0, 1)), mesh.triangles.max(axis=(0, 1))
        assert len(mesh.triangles) == len(mesh.materials) == len(mesh.parts) <= 6000
        assert low == pytest.approx([-high[0], -high[1], 0], abs=0.3)
        assert shortest <= (high - low)[:2].max() <= longest
    assert len({mesh.triangles.tobytes() for mesh in members}) > 5
    assert np.array_equal(kind.make(np.random.default_rng(0)).triangles, members[0].triangles)


def test_every_ground_photo_is_labelled_within_its_frame(shared):
    data, photos = shared / "data", json.loads(LABELS.read_text())["photos"]
    paths = {path.relative_to(data / "ground").as_posix(): path for path in data.glob("ground/*/*.jpg")}
    paths |= {path.relative_to(data).as_posix(): path for path in data.glob("cars/images/*.jpg")}
    assert photos.keys() == paths.keys()
    for name, labels in photos.items():
        with Image.open(paths[name]) as photo:
            for x, y, w, h in [*labels["structure"], *labels.get("car", []), *labels["mask"]]:
                assert 0 <= x < x + w <= photo.width
                assert 0 <= y < y + h <= photo.height
