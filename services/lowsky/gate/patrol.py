"""A patrol's gate, for photos and video alike. It needs no motion, as parked machines count.

A photo, from its bytes or its path, and its pose make a scan:

    scan = PatrolGate(settings, model).look(number, time, Still(data, name), utc, pose)

`Still` is in lowsky.video.still, and `Still.read(path)` reads a file.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from lowsky.core.bundle import Manifest
from lowsky.core.framing import HEIGHT_DOUBT, LEAST_HEIGHT_M, USUAL_GROUND_M
from lowsky.core.messages import Footprint, Frame, Pixels, Regions, Scan
from lowsky.core.pose import Pose
from lowsky.core.ranges import holds
from lowsky.core.settings import Settings
from lowsky.gate.blur import is_blurred
from lowsky.gate.tiles import Plan, cut_planned, plan_tiles, plan_windows, resized, shrinking
from lowsky.gate.view import View
from lowsky.gate.windows import Window, bands
from lowsky.geo.camera import missing_from
from lowsky.geo.ground import Ground

COARSEST = 2.0  # times the model's ground resolution; coarser ground doesn't count as searched
LEAST_DIP = 10.0  # degrees; nor does ground nearer the horizon, where a hedge hides a machine


class Picture(Protocol):
    @property
    def size_wh(self) -> tuple[int, int]: ...

    def bgr(self, step: float) -> Pixels:
        """The whole picture, which may be shrunk by a whole factor up to about `step`."""


@dataclass(frozen=True)
class _Decoded:
    pixels: Pixels

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def bgr(self, step: float) -> Pixels:
        return self.pixels


class PatrolGate:
    """It keeps nothing from one picture to the next."""

    def __init__(self, settings: Settings, model: Manifest) -> None:
        model.check_profile("patrol")
        self._model, self._ground_m = model, model.ground_m or USUAL_GROUND_M
        self._camera, self._ignored = settings.camera, settings.gate.ignore
        self._ground = Ground(settings.map)

    def process(self, frame: Frame) -> Scan:
        """A video's frame is searched if it comes with colour. decoder.looks picks those."""
        if frame.bgr:
            return self.look(frame.index, frame.time, _Decoded(frame.bgr()), frame.utc, frame.pose)
        height, width = frame.luma.shape
        return Scan(frame.index, frame.time, (width, height), None, {}, None, frame.utc, frame.pose, False)

    def look(
        self, index: int, time: float, picture: Picture, utc: float | None = None, pose: Pose | None = None
    ) -> Scan:
        """`pose` is as measured. The picture is decoded here, so damage to it raises here."""
        size_wh, whole_pose = picture.size_wh, self._camera.complete(pose)
        view = View.of(whole_pose, size_wh, self._ground)
        windows = self._bands(view, size_wh) if view else []
        plan: Plan | None
        if view and view.height_m >= LEAST_HEIGHT_M and self._model.ground_m:
            plan = plan_windows(windows, self._model) if windows else None
        else:
            plan = plan_tiles(size_wh, self._model)
        bgr = picture.bgr(plan[1][0].step if plan else np.inf)
        tiles: Iterable[Regions] = cut_planned(bgr, size_wh, plan, self._model) if plan else ()
        if view and view.origin:
            footprint = self._footprint(view, bool(windows) and _is_blurred(bgr, size_wh, windows))
        else:
            footprint = Footprint(flaw=_lack(whole_pose))
        return Scan(index, time, size_wh, None, {}, None, utc, pose, True, tiles, footprint)

    def _bands(self, view: View, size_wh: tuple[int, int]) -> list[Window]:
        """They reach past what counts as searched, as the ground may be nearer than the pose says."""
        wanted = view.metres_per_px <= HEIGHT_DOUBT * COARSEST * self._ground_m
        return bands(view.pixels_xy, np.where(wanted, self._ground_m / view.metres_per_px, np.nan), size_wh)

    def _footprint(self, view: View, blurred: bool) -> Footprint:
        shown = view.metres_per_px <= 2 * HEIGHT_DOUBT * COARSEST * self._ground_m
        shown |= view.dips >= LEAST_DIP
        fine = (view.metres_per_px <= COARSEST * self._ground_m) & (abs(view.dips) >= LEAST_DIP)
        watched = np.ones_like(fine)
        for polygon in self._ignored:
            watched &= [[not holds(polygon, x, y) for x, y in row] for row in view.pixels_xy.tolist()]
        outline = view.outline(shown)
        if not outline:
            return Footprint(flaw="no ground in view")
        if blurred:
            return Footprint(outline, (), "blurred")
        flaw = "too coarse" if (shown & ~fine).any() else None if watched.all() else "ignored"
        return Footprint(outline, view.outline(fine & watched), flaw)


def _is_blurred(bgr: Pixels, size_wh: tuple[int, int], windows: list[Window]) -> bool:
    """By the band that takes up most of the picture. Enlarging would add a blur of its own."""
    window, shrunk = max(windows, key=lambda each: each.width * each.height), shrinking(bgr, size_wh)
    left, top, width, height = (length // shrunk for length in window[:4])
    grey = cv2.cvtColor(bgr[top : top + height + 1, left : left + width + 1], cv2.COLOR_BGR2GRAY)
    step = max(window.step / shrunk, 1)
    return is_blurred(resized(grey, [max(round(side / step), 1) for side in grey.shape[::-1]], step))


def _lack(pose: Pose) -> str:
    return f"no {'position' if pose.lat is None else next(iter(missing_from(pose)), 'height')}"
