"""Drawn scenes, as frames, for tests of the stages."""

import numpy as np

from lowsky.core.messages import Frame
from lowsky.sketch import backdrops, distractors, shapes
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.scene import Scene

SIZE = (640, 480)


def countryside(size=SIZE, seed=0):
    """Clear sky over a wood that starts at about 70% of the height."""
    rng = np.random.default_rng(seed)
    wood = backdrops.tree_line(rng, size, int(size[1] * 0.85), size[1] * 0.15)
    ground = 70 + 14 * backdrops.texture(rng, size, 12, roughness=0.8)
    return backdrops.developed(backdrops.plain_sky(size) * (1 - wood) + ground * wood)


def drone(path, size=16, tone=40):
    return Flyer(shapes.multirotor(np.random.default_rng(1)), size, tone, path, heading=lambda time: 0.5)


def scene(*flyers, size=SIZE, camera=None, scenery=(), overlays=()):
    grain = distractors.noise(np.random.default_rng(2), size, 1.5)
    return Scene(countryside(size), flyers, camera, scenery, [*overlays, grain])


def frames(scene, seconds, fps=30):
    """Yields each frame with its labels' boxes."""
    for index in range(round(seconds * fps)):
        picture, labels = scene.draw(index / fps)
        yield Frame(index, index / fps, picture), [label.box for label in labels]


def holds(box, point):
    return box[0] <= point[0] <= box[0] + box[2] and box[1] <= point[1] <= box[1] + box[3]
