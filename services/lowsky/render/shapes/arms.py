"""A digging arm: boom, stick and tool, with their rams. Sizes are those of a 20-tonne excavator.

Places in the arm's upright plane are complex numbers, x + iz, so that turning is multiplying.
"""

import cmath
import math
from dataclasses import dataclass

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes.parts import girder, lettering, ram, scoop
from lowsky.render.shapes.solids import Point, box, line, mound, paired, pick, repeated, rod


@dataclass(frozen=True)
class Pose:
    """Ranges to draw from. Angles are in degrees."""

    elbow: tuple[float, float]  # between boom and stick
    curl: tuple[float, float]  # of the tool, from straight on
    clearance: tuple[float, float]  # of the tool above the ground, in booms


WORKING = Pose((60, 135), (0, 130), (-0.05, 0.25))
LOADING = Pose((75, 135), (30, 140), (0.3, 0.65))
REACHING = Pose((125, 155), (-15, 80), (-0.05, 0.3))
DIGGING = Pose((70, 130), (0, 70), (-0.4, -0.08))
PARKED = Pose((60, 125), (50, 125), (0, 0))
FOLDED = Pose((32, 52), (90, 140), (0, 0.08))
POSES = {WORKING: 4, LOADING: 2, REACHING: 1.5, DIGGING: 1.5, PARKED: 3, FOLDED: 1.5}
STEEPEST_BOOM = math.radians(65)


def arm(rng: Generator, foot: complex, boom: float, stick: float, pose: Pose, bend: float = 0.17) -> Mesh:
    """An arm that reaches forward from its foot. `bend` is the boom's hump against its length."""
    paint = pick(rng, {Of.PAINT: 7, Of.SECOND: 1.5, Of.TRIM: 1.2})
    rams = pick(rng, {paint: 3, Of.TRIM: 2}) if paint != Of.TRIM else paint
    elbow, curl = math.radians(rng.uniform(*pose.elbow)), rng.uniform(*pose.curl)
    forearm = -cmath.rect(stick, elbow)  # as it lies while the boom is level
    tool = (
        _breaker(rng) if rng.random() < 0.08 else _bucket(rng, paint, full=curl > 80 and rng.random() < 0.5)
    )
    tool = tool.turned(pitch=math.degrees(cmath.phase(forearm)) - curl)
    lift = _lift(boom + forearm, tool, rng.uniform(*pose.clearance) * boom - foot.imag)
    along, down = cmath.rect(1, lift), cmath.rect(1, lift) * forearm / stick
    knee, hump = foot + boom * along, complex(0.42 * boom, bend * boom)
    heel = knee + complex(-0.8, 0.35) * down
    return Mesh.joined(
        [
            _placed(_boom(rng, boom, hump, paint), foot, along),
            _placed(_stick(stick, paint, rams), knee, down),
            _placed(tool, knee + stick * down, along),
            paired(ram(_point(foot + 0.65 - 0.45j, 0.38), _point(foot + hump * along, 0.38), 0.1, rams)),
            ram(_point(foot + (hump + 0.2 + 0.55j) * along), _point(heel), 0.11, rams),
        ]
    )


def _lift(wrist: complex, tool: Mesh, height: float) -> float:
    """The boom's angle at which the tool's lowest point is nearest to `height` above the boom's foot."""
    corners = wrist + tool.triangles[..., 0].ravel() + 1j * tool.triangles[..., 2].ravel()
    low, high = -math.pi / 4, STEEPEST_BOOM
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (middle, high) if (corners * cmath.rect(1, middle)).imag.min() < height else (low, middle)
    return high


def _point(place: complex, y: float = 0) -> Point:
    return (place.real, y, place.imag)


def _placed(mesh: Mesh, place: complex, direction: complex) -> Mesh:
    return mesh.turned(pitch=math.degrees(cmath.phase(direction))).moved(*_point(place))


def _boom(rng: Generator, length: float, hump: complex, paint: Of) -> Mesh:
    width, depth = rng.uniform(0.42, 0.58), rng.uniform(0.7, 0.9)
    x, z = hump.real, hump.imag
    stations = [
        (-0.15, 0, 0.35),
        (0.75 * x, 0.85 * z, depth),
        (1.2 * x, 0.95 * z, depth),
        (length + 0.15, 0, 0.32),
    ]
    crown = [(along, 0.55 * width / 2, up + deep / 2 + 0.04) for along, up, deep in stations]
    hose = [*crown[:3], (length - 0.9, 0.15, 0.5), (length - 0.3, 0.15, 0.75), (length + 0.2, 0.15, 0.3)]
    slope = math.degrees(math.atan2(-0.95 * z, length - 1.2 * x))
    name = lettering(rng, (0.2, rng.uniform(1.2, 1.9)), width / 2, 0.36).turned(pitch=slope)
    pipes = paired(line(hose, rng.uniform(0.015, 0.04), Of.TRIM))
    return Mesh.joined([girder(stations, width, paint), name.moved(1.2 * x, 0, 0.95 * z), pipes])


def _stick(length: float, paint: Of, rams: Of) -> Mesh:
    link = (length - 0.35, 0, 0.6)
    return Mesh.joined(
        [
            girder([(-0.85, 0.35, 0.2), (0.05, 0.2, 0.72), (length + 0.1, 0, 0.26)], 0.36, paint),
            ram((0.2, 0, 0.72), link, 0.09, rams),
            rod((length - 0.5, 0, 0), link, 0.15, paint, 4),
            rod(link, (length + 0.25, 0, 0.3), 0.17, Of.STEEL, 4),
        ]
    )


def _bucket(rng: Generator, paint: Of, full: bool) -> Mesh:
    width = rng.triangular(0.6, 1.15, 1.9)  # from trenching to ditch cleaning
    shell = [(0, 0), (0.05, 0.4), (0.35, 0.78), (0.78, 0.86), (1.1, 0.58), (1.38, 0)]
    parts = [scoop(shell, width, pick(rng, {Of.STEEL: 6, Of.TRIM: 2, paint: 1.5}))]
    if width < 1.5:
        tooth = rod((1.3, 0, 0.15), (1.5, 0, -0.18), 0.06, Of.STEEL, 4)
        parts.append(repeated(tooth, [(0, share * width, 0) for share in (-0.45, -0.15, 0.15, 0.45)]))
    if full:
        parts.append(mound(rng, (0, 1.4), 1.1 * width, (0.15, -0.35), Of.SOIL))
    size = rng.uniform(0.8, 1.05)
    return Mesh.joined(parts).scaled(size, 1, size)


def _breaker(rng: Generator) -> Mesh:
    case = box((0, 1.7), 0.48, 0.55, pick(rng, {Of.BRIGHT: 2, Of.PAINT: 1, Of.TRIM: 1}))
    return Mesh.joined([case, rod((1.7, 0, 0), (2.4, 0, 0), 0.08, Of.STEEL)])
