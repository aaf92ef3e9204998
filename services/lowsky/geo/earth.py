"""WGS 84 coordinates, Earth-centred coordinates (ECEF), and east, north and up around a point."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lowsky.core.messages import Floats

EQUATOR_M = 6_378_137.0
POLE_M = 6_356_752.314245
ECCENTRICITY_2 = 1 - (POLE_M / EQUATOR_M) ** 2


def to_ecef(lat: ArrayLike, lon: ArrayLike, height_m: ArrayLike = 0.0) -> Floats:
    """(..., 3), in metres."""
    lat, lon = np.radians(np.asarray(lat)), np.radians(np.asarray(lon))
    normal = EQUATOR_M / np.sqrt(1 - ECCENTRICITY_2 * np.sin(lat) ** 2)
    across = (normal + height_m) * np.cos(lat)
    up = (normal * (1 - ECCENTRICITY_2) + height_m) * np.sin(lat)
    return np.stack([across * np.cos(lon), across * np.sin(lon), up], -1)


def from_ecef(points: Floats) -> tuple[Floats, Floats, Floats]:
    """Latitudes, longitudes and heights, by Bowring's formula. Within 30 km of the surface it errs by µm."""
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    across = np.hypot(x, y)
    reduced = np.arctan2(z * EQUATOR_M, across * POLE_M)
    lat = np.arctan2(
        z + ECCENTRICITY_2 * EQUATOR_M**2 / POLE_M * np.sin(reduced) ** 3,
        across - ECCENTRICITY_2 * EQUATOR_M * np.cos(reduced) ** 3,
    )
    sine = np.sin(lat)
    height = across * np.cos(lat) + z * sine - EQUATOR_M * np.sqrt(1 - ECCENTRICITY_2 * sine**2)
    return np.degrees(lat), np.degrees(np.arctan2(y, x)), height


class LocalFrame:
    """Metres east, north and up from a point. Heights come out in whatever kind they went in."""

    def __init__(self, lat: float, lon: float, height_m: float = 0.0) -> None:
        self.origin = to_ecef(lat, lon, height_m)
        sin_lat, cos_lat = math.sin(math.radians(lat)), math.cos(math.radians(lat))
        sin_lon, cos_lon = math.sin(math.radians(lon)), math.cos(math.radians(lon))
        self.axes = np.array(  # rows: east, north and up, in ECEF
            [
                [-sin_lon, cos_lon, 0],
                [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
                [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
            ]
        )

    def to_local(self, lat: ArrayLike, lon: ArrayLike, height_m: ArrayLike = 0.0) -> Floats:
        return np.asarray((to_ecef(lat, lon, height_m) - self.origin) @ self.axes.T)

    def to_geodetic(self, local: ArrayLike) -> tuple[Floats, Floats, Floats]:
        return from_ecef(np.asarray(local) @ self.axes + self.origin)


def bearing_and_elevation(east: float, north: float, up: float) -> tuple[float, float]:
    return math.degrees(math.atan2(east, north)) % 360, math.degrees(math.atan2(up, math.hypot(east, north)))
