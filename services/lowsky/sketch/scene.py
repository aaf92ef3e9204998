"""A backdrop, what moves in front of it, and the camera that watches."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from lowsky.core.messages import Box, Pixels
from lowsky.sketch.flights import Route
from lowsky.sketch.flyer import Flyer, Lens

type Effect = Callable[[Pixels, float], None]  # changes the picture in place, given the time


class Label(NamedTuple):
    name: str
    box: Box


@dataclass(frozen=True)
class Scene:
    backdrop: Pixels  # uint8, grey or BGR; sets the picture's size, and is mirrored where a pan leaves it
    flyers: Sequence[Flyer] = ()
    camera: Route | None = None  # where the picture's top-left corner lies on the backdrop
    scenery: Sequence[Effect] = ()  # applied to the backdrop: behind the flyers, and carried by a pan
    overlays: Sequence[Effect] = ()  # applied to the finished picture
    lens: Lens = field(default_factory=Lens)
    slack: float = 24.0  # a point's box: sky-video's are about 24 px in visible light, 12 px in thermal

    def draw(self, time: float) -> tuple[Pixels, list[Label]]:
        picture = self.backdrop.copy()
        for effect in self.scenery:
            effect(picture, time)
        corner = self.camera(time) if self.camera else (0.0, 0.0)
        if self.camera:
            shift = np.array([[1, 0, -corner[0]], [0, 1, -corner[1]]], float)
            picture = cv2.warpAffine(picture, shift, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        labels = []
        for flyer in self.flyers:
            box = flyer.draw(picture, time, self.lens, corner)
            if box and flyer.shape.label:
                labels.append(Label(flyer.shape.label, self._loosened(box)))
        for effect in self.overlays:
            effect(picture, time)
        return picture, labels

    def _loosened(self, box: Box) -> Box:
        x, y, width, height = box
        wide, high = (math.hypot(1.15 * side, self.slack) for side in (width, height))
        return x + (width - wide) / 2, y + (height - high) / 2, wide, high
