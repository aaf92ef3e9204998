"""Picks a flyer's tones from what lies behind it. Its class has no say."""

import math
from dataclasses import replace

from numpy.random import Generator

from lowsky.sketch.flyer import Flyer
from lowsky.sketch.script import spread


def heated(rng: Generator, flyer: Flyer, behind: float) -> Flyer:
    """As a thermal camera shows it. Against a cold sky, most things saturate."""
    faintest = _faintest(flyer)
    if behind >= 200 or rng.random() < 0.08:
        return painted(rng, flyer, behind)
    low, high = (220, 500 + 3 * faintest) if rng.random() < 0.55 else (1.2 * faintest, 260 + faintest)
    contrast = spread(rng, low, high)
    return replace(flyer, tone=behind + contrast, heat=contrast * rng.uniform(0.3, 1.4), shine=0)


def painted(rng: Generator, flyer: Flyer, behind: float) -> Flyer:
    bearing, height = rng.uniform(0, math.tau), rng.uniform(0.2, 1.2)
    sun = (math.cos(bearing) * math.cos(height), math.sin(bearing) * math.cos(height), math.sin(height))
    faintest = _faintest(flyer)
    if 60 < behind < 225 and rng.random() < 0.22:
        # White against the sky: a little lighter where the sun strikes, and a little darker elsewhere.
        shaded, sunny = faintest * rng.uniform(-0.3, 0.9), faintest * rng.uniform(0.4, 1.1)
        tone = behind - shaded
        trim = tone if rng.random() < 0.5 else behind * rng.uniform(0.2, 0.7)
        return replace(flyer, tone=tone, trim_tone=trim, shine=shaded + sunny, sun=sun)
    dark = rng.uniform(5, max(behind - faintest, 6))
    light = rng.uniform(behind + faintest, max(behind + faintest, 255) + 20)
    is_dark = behind > 270 - faintest or (behind > 0.7 * faintest and rng.random() < 0.7)
    tone, other = (dark, light) if is_dark else (light, dark)
    shine = spread(rng, 5, 70)
    if is_dark and rng.random() < 0.25:  # a white body that shows its shaded side
        shine = light - dark
    trim = tone + (other - tone) * rng.choice([0, 0.15, rng.uniform(0.4, 1) if flyer.size > 7 else 0])
    return replace(flyer, tone=tone if is_dark else tone - shine / 2, trim_tone=trim, shine=shine, sun=sun)


def _faintest(flyer: Flyer) -> float:
    """The least contrast that shows, since the lens thins small things out."""
    return min(25 + 450 / flyer.size, 120)
