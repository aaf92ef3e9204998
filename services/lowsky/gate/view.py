"""The ground that a picture shows, at the nodes of a grid over it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from lowsky.core.messages import Floats, Pixels, Point
from lowsky.core.pose import Pose
from lowsky.geo.camera import Camera
from lowsky.geo.earth import LocalFrame
from lowsky.geo.ground import Ground

NODES = 25  # on a side
OUTLINE_SLACK_M = 0.3


@dataclass(frozen=True)
class View:
    pixels_xy: Floats  # (NODES, NODES, 2)
    metres_per_px: Floats  # of a thing that stands there; NaN for the sky
    dips: Floats  # degrees below the level
    points: Floats  # (NODES, NODES, 3): east, north and up from the camera; NaN where no ground is known
    height_m: float  # above most of that ground
    origin: LocalFrame | None  # None if the points can't be put on the map

    @classmethod
    def of(cls, pose: Pose, size_wh: tuple[int, int], ground: Ground) -> View | None:
        """None unless the pose has a lens, a gimbal angle and a height."""
        if pose.lens is None or pose.pitch is None:
            return None
        camera = Camera(pose.lens, size_wh, pose.yaw or 0.0, pose.pitch, pose.roll or 0.0)
        pixels = np.dstack(np.meshgrid(*(np.linspace(0, side, NODES) for side in size_wh)))
        rays = camera.rays(pixels)
        if (reached := ground.reach(pose, np.vstack([rays, (0, 0, -1)]))) is None:
            return None
        if not np.isfinite(drops := -reached[:, 2]).any():
            return None
        points, height = reached[:-1], float(np.nanmedian(drops))
        # Past the edge of a terrain model there is still ground to search.
        on_level = rays * height / np.where(rays[:, 2:] < 0, -rays[:, 2:], np.nan)
        depths = np.where(np.isnan(points), on_level, points) @ camera.axes[2]
        origin = None
        if pose.lat is not None and pose.lon is not None and pose.yaw is not None:
            origin = LocalFrame(pose.lat, pose.lon)
        return cls(
            pixels,
            (np.where(depths > 0, depths, np.nan) / camera.focal_px).reshape(NODES, NODES),
            -np.degrees(np.arcsin(rays[:, 2].clip(-1, 1))).reshape(NODES, NODES),
            points.reshape(NODES, NODES, 3),
            height,
            origin,
        )

    def outline(self, nodes: Pixels) -> tuple[Point, ...]:
        """The (lat, lon) corners around the largest patch of these nodes, and around no others."""
        mask = (nodes & np.isfinite(self.points[..., 0])).astype(np.uint8)
        _open_holes(mask)
        patches, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if not self.origin or not patches:
            return ()
        columns, rows = max(patches, key=cv2.contourArea).reshape(-1, 2).T.astype(int)
        corners = cv2.approxPolyDP(self.points[rows, columns, :2].astype(np.float32), OUTLINE_SLACK_M, True)
        if len(corners) < 3 or not math.isfinite(area := cv2.contourArea(corners)) or not area:
            return ()
        lats, lons, _ = self.origin.to_geodetic(np.pad(corners.reshape(-1, 2), ((0, 0), (0, 1))))
        return tuple(zip(lats.round(7).tolist(), lons.round(7).tolist(), strict=True))


def _open_holes(mask: Pixels) -> None:
    """An outline has no holes, so each is joined to the picture's top edge."""
    rims, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for number, rim in enumerate(rims):
        if nesting[0, number, 3] >= 0:
            column, row = rim[rim[:, 0, 1].argmin(), 0]
            mask[: row + 1, column] = 0
