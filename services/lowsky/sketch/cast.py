"""Picks the flyers of a random clip. Class decides shape and flight, but not place or tone."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from lowsky.core.messages import Pixels
from lowsky.sketch import flights, lamps, paint
from lowsky.sketch.flights import Route
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.habits import random_flyer
from lowsky.sketch.script import SHARES, Script, spread
from lowsky.sketch.solids import Part, Shape, rod

IN_THE_SKY = 0.7  # of flyers; the rest may pass in front of anything
SHAKEN = 0.2  # of flyers: against a clear sky, the gate can't take a shaking camera's motion out


@dataclass(frozen=True)
class Setting:
    backdrop: Pixels
    sky: Pixels  # true where the backdrop is sky
    camera: Route | None = None
    thermal: bool = False
    from_above: bool = False
    night: bool = False


def random_flyers(rng: Generator, script: Script, setting: Setting) -> list[Flyer]:
    flyers: list[Flyer] = []
    taken: list[Pixels] = []
    height, width = setting.backdrop.shape
    times = np.linspace(0, script.seconds, 25)
    shares = np.array([SHARES[name] for name in script.classes])
    count = script.flyers or int(rng.integers(3, 7))
    for kind in rng.choice(script.classes, count, p=shares / shares.sum()).tolist():
        flyer = random_flyer(rng, script, kind, width, setting.thermal, setting.from_above)
        if rng.random() < SHAKEN:
            shake = flights.wobble(rng, spread(rng, 0.4, 4), spread(rng, 0.25, 1))
            flyer = replace(flyer, shake=shake)
        flyer = _placed(rng, flyer, setting, times, taken)
        xs, ys = taken[-1][:, :2].clip(0, (width - 1, height - 1)).astype(int).T
        flyers += _dressed(rng, flyer, setting, behind=float(np.median(setting.backdrop[ys, xs])))
    return flyers


def _placed(rng: Generator, flyer: Flyer, setting: Setting, times: Pixels, taken: list[Pixels]) -> Flyer:
    """Moves the path to where it is mostly in view, clear of the tracks `taken`, and usually in the sky."""
    sky, camera = setting.sky, setting.camera or flights.line((0, 0))
    track, corner = (np.array([path(time) for time in times]) for path in (flyer.path, camera))
    # Whatever stands behind a box that hardly moves would be learned under its label.
    lingers = np.ptp(track, axis=0).max() < 4 * flyer.size + 30
    size, wants_sky = np.array(sky.shape[::-1]), lingers or rng.random() < IN_THE_SKY

    def merit(offset: Pixels) -> float:
        places = track + offset
        seen = ((places >= corner + 0.04 * size) & (places < corner + 0.96 * size)).all(1)
        xs, ys = places.clip(0, size - 1).astype(int).T
        gaps = [(np.hypot(*(places - other[:, :2]).T) - other[:, 2]).min() for other in taken]
        crossings = sum(gap < flyer.size / 2 + size[0] / 18 for gap in gaps)
        return float(min(seen.mean(), 0.8) - wants_sky * (seen & ~sky[ys, xs]).mean() - crossings)

    offset = max(
        (rng.random(2) * size + (corner - track)[rng.integers(len(track))] for _ in range(16)), key=merit
    )
    taken.append(np.column_stack([track + offset, np.full(len(track), flyer.size / 2)]))
    return replace(flyer, path=flights.added(flyer.path, flights.line(tuple(offset.tolist()))))


def _dressed(rng: Generator, flyer: Flyer, setting: Setting, behind: float) -> list[Flyer]:
    """Paints it, and gives some aircraft lamps, and some airplanes a contrail."""
    label = flyer.shape.label
    if setting.thermal:
        return [paint.heated(rng, flyer, behind)]
    has_lamps = label in ("drone", "airplane", "helicopter")
    if setting.night and has_lamps:
        unlit = behind * rng.uniform(0.7, 1.2)
        return [replace(flyer, tone=unlit, shine=0, lamps=lamps.night_lights(rng, str(label)))]
    flyer = paint.painted(rng, flyer, behind)
    if label == "airplane" and flyer.size < 16 and rng.random() < 0.25:
        length, opacity = spread(rng, 3, 12), rng.uniform(0.15, 0.8)
        puffs = [
            Part(rod((-0.7, 0, 0), (-length * share, 0, 0), 0.1, 1 + share), opacity=opacity * (1.1 - share))
            for share in (1, 0.85, 0.7, 0.55, 0.4)
        ]
        flyer = replace(flyer, receding=0, lean=0, agility=0, elevation=max(flyer.elevation, 0.6))
        return [replace(flyer, shape=Shape(None, puffs), tone=250), flyer]
    if has_lamps and rng.random() < (0.06 if label == "drone" else 0.22):
        flyer = replace(flyer, lamps=lamps.landing_lights(rng))
    return [flyer]
