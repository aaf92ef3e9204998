"""Gives a cast its colours, wear and light."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Floats, Pixels
from lowsky.render.cast import Cast
from lowsky.render.colours import SURFACES, colour, palette
from lowsky.render.light import Daylight, Outlook
from lowsky.render.mesh import Material
from lowsky.render.raster import Indices

GAMMA = 2.2
GRAIN_SIDE = 256
CELLS = 1021
SCATTERED = np.array([1, 0, 1, 1, 0], np.float32)  # which kinds of light take the surface's colour


def _by_material(default: float, **values: float) -> Floats:
    return np.array([values.get(material.name.lower(), default) for material in Material], np.float32)


MOTTLE = _by_material(0.05, soil=0.16, leaf=0.3, steel=0.17, track=0.15, tarp=0.1, tiles=0.1)
SOILING = _by_material(0.7, track=1.7, rubber=1.2, steel=1.3, glass=0.2, leaf=0, soil=0.3)
GLOSS = _by_material(0, paint=0.5, second=0.5, white=0.3, glass=1.2, galvanised=0.8, panel=0.8)
PATCHED = _by_material(0, paint=1, second=1, white=0.7, trim=0.7, sheet=0.5, concrete=0.5)
RIBS_ALONG_Y = _by_material(0, sheet=0.16, track=0.22, film=0.08, panel=0.15, tarp=0.07)
RIBS_ALONG_X = _by_material(0, tiles=0.12, panel=0.15, wood=0.08)


@dataclass(frozen=True)
class Setting:
    """What the things of one picture share."""

    outlook: Outlook
    daylight: Daylight
    soil: Floats  # BGR from 0 to 1
    grain: Floats  # (3, GRAIN_SIDE**2), of mean 0 and deviation 1


def grain_of(ground: Floats) -> Floats:
    """The ground photo's own texture. With smooth paint, a model would learn that real things don't count."""
    patch = cv2.resize(ground, (GRAIN_SIDE, GRAIN_SIDE), interpolation=cv2.INTER_AREA)
    detail = patch - cv2.blur(patch, (25, 25))
    strength = cv2.blur(np.abs(detail).mean(2), (31, 31))[..., None]
    even = (detail / (1.25 * strength + 1e-3)).clip(-3, 3).reshape(-1, 3).T
    return np.ascontiguousarray(0.4 * even + 0.6 * even[1])


def paint(cast: Cast, label: str | None, setting: Setting, rng: Generator) -> Pixels:
    """BGR from 0 to 1 at the size of `cast.cover`, and already multiplied by it."""
    materials = cast.mesh.materials.astype(np.int64)[cast.faces]
    albedo = _albedo(cast, label, materials, setting, rng) ** np.float32(GAMMA)
    sun, forward, light = -setting.outlook.sun_axes[2], setting.outlook.axes[2], setting.daylight
    # Real panels are curved and dented, so each part leans a little its own way.
    leaning = rng.normal(0, 0.07, (cast.mesh.parts.max() + 1, 3)).astype(np.float32)
    normals = cast.normals + leaning[cast.mesh.parts]
    halfway = (sun - forward) / np.linalg.norm(sun - forward)
    gloss, up = GLOSS[cast.mesh.materials] * np.float32(rng.uniform(0.1, 1.3)), normals[:, 2].clip(0, 1)
    facing_sun = (normals @ sun).clip(0)
    glint = 0.3 * gloss * facing_sun * (normals @ halfway).clip(0.5, 1) ** 24
    by_face = [facing_sun, glint, 0.72 + 0.28 * normals[:, 2], 0.11 - 0.09 * up, gloss * (0.02 + 0.07 * up)]
    strengths = np.array(by_face, np.float32).take(cast.faces, 1)
    strengths[:2] *= cast.sunlit
    strengths[2:] *= cast.open_sky
    # The sun, its glint, the sky, light from the ground, and the sky's mirror image.
    tints = np.array([light.sun, light.sun, light.sky, (1, 1, 1), (1.15, 1, 0.9)], np.float32).T
    tints *= np.float32(rng.lognormal(0.05, 0.22))
    lit = albedo * (tints * SCATTERED @ strengths) + tints * (1 - SCATTERED) @ strengths

    height, width = cast.cover.shape
    canvas = np.zeros((height * width * cast.samples**2, 3), np.float32)
    canvas[cast.where] = (lit.clip(0, 1.15) ** np.float32(1 / GAMMA)).T
    return cv2.resize(
        canvas.reshape(height * cast.samples, -1, 3), (width, height), interpolation=cv2.INTER_AREA
    )


def shade(cast: Cast, daylight: Daylight) -> Floats:
    """What the ground around the thing is multiplied by."""
    shares = np.column_stack([daylight.sun * daylight.sun_height, daylight.sky])
    reached = cv2.merge([cast.ground_sunlit, cast.ground_open_sky])
    return np.asarray(cv2.transform(reached, shares / shares.sum(1, keepdims=True)) ** np.float32(1 / GAMMA))


def _albedo(cast: Cast, label: str | None, materials: Indices, setting: Setting, rng: Generator) -> Floats:
    """(3, n)."""
    mesh, points = cast.mesh, np.ascontiguousarray(cast.points.T)
    parts = mesh.parts.max() + 1
    colours = palette(rng, label, set(np.unique(mesh.materials).tolist()))
    if rng.random() < 0.4:
        colours[Material.SOIL] = setting.soil
    by_face = colours[mesh.materials]
    if (bright := mesh.materials == Material.BRIGHT).any():
        assorted = np.array([colour(rng, SURFACES[Material.BRIGHT]) for _ in range(7)])
        by_face[bright] = assorted[mesh.parts[bright] % len(assorted)]
    by_face *= rng.lognormal(0, rng.uniform(0.02, 0.11), (parts, 1)).astype(np.float32)[mesh.parts]
    # Some parts are repainted, replaced or worn bare.
    odd = (rng.random(parts) < rng.uniform(-0.15, 0.3))[mesh.parts] & (PATCHED[mesh.materials] == 1)
    by_face[odd & (label != "car")] = colour(rng, {"black": 4, "rust": 2, "grey": 2, "white": 1.5})
    albedo = by_face.T.take(cast.faces, 1)

    # Decals, vents and repairs: some cells of a coarse grid get another shade.
    x, y, z = (points / rng.uniform(0.25, 0.9, (3, 1)).astype(np.float32) + 500).astype(np.int32)
    cells = (x + 37 * y + 411 * z) % CELLS
    marks = np.where(rng.random(CELLS) < rng.uniform(0, 0.13), rng.uniform(0.2, 0.9, CELLS), 0)
    shades = rng.choice(np.array([0.12, 0.2, 0.4, 0.85], np.float32), CELLS)
    albedo += marks.astype(np.float32)[cells] * PATCHED[materials] * (shades[cells] - albedo)

    fine = _grain_at(points, setting.grain, rng.uniform(0.6, 1.6) * setting.outlook.metres_per_pixel, rng)
    coarse = _grain_at(points, setting.grain[1:2], rng.uniform(0.12, 0.4), rng)
    ribs = np.sin(points[:2] * np.float32(2 * np.pi / rng.uniform(0.25, 0.9)))
    pattern = 1 + ribs[0] * RIBS_ALONG_Y[materials] + ribs[1] * RIBS_ALONG_X[materials]

    dirtiness = rng.uniform(0, 0.2) if label == "car" else rng.uniform(0, 0.7) ** 1.5
    low = np.exp(-points[2] / np.float32(1.2))
    dirt = (np.float32(dirtiness) * SOILING[materials] * (0.55 + low + 0.45 * coarse)).clip(0, 0.92)
    albedo += dirt * (setting.soil[:, None] * np.float32(rng.uniform(0.65, 1.15)) - albedo)
    mottle = MOTTLE[materials] * np.float32(rng.uniform(0.3, 1.5))
    return np.asarray((albedo * (pattern + mottle * fine)).clip(0.02, 1))


def _grain_at(points: Floats, grain: Floats, metres: float, rng: Generator) -> Floats:
    onto = np.array([[1, 0, 0.6], [0, 1, 0.8]], np.float32) / np.float32(metres)
    start = rng.uniform(5000, 6000, (2, 1)).astype(np.float32)
    columns, rows = (onto @ points + start).astype(np.int32) & GRAIN_SIDE - 1
    return np.asarray(grain.take(rows * GRAIN_SIDE + columns, 1))
