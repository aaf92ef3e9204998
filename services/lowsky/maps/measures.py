"""Chainage as operators write it: in attributes' names, in values such as 31+200, and in posts' names."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.maps.cells import read_number
from lowsky.maps.features import plain_key

IN_METRES = "chainage_m"  # a key for measures that came with their units
FOOT_M, MILE_M = 0.3048, 1609.344
UNITS_M = (1.0, 1000.0, FOOT_M, MILE_M, 100 * FOOT_M)
UNIT_TOLERANCE = 1.26  # halfway from a kilometre to a mile
WRONG_UNIT = 10  # as when a column named KP holds metres

_UNITS = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("km", "kp", "pk", "kilometre", "kilometer", "kilometres", "kilometers"), 1000.0),
    **dict.fromkeys(("ft", "feet"), FOOT_M),
    **dict.fromkeys(("mi", "mile", "miles", "mp"), MILE_M),
}
_VAGUE = "ch|measure|meas|m|stationing|station|stat?|stn"
_WORD = (
    f"(?P<word>chainage|kp|pk|km|kilomet(?:re|er)|mp|mile|(?P<vague>{_VAGUE}))(?: ?(?:post|marker|point))?s?"
)
_END = "from|fr|start|begin|beg|to|end"
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})?"
_KEY = re.compile(f"(?P<before>{_END})?{_WORD}(?P<after>{_END})?(?:in)?{_UNIT}")
_NUMBER = r"(?P<whole>-?\d{1,9})(?: ?\+ ?(?P<plus>\d{1,3}))?(?:[.,](?P<part>\d+))?"
_VALUE = re.compile(f"(?:{_WORD}[ _:#.-]{{0,3}})?{_NUMBER} ?{_UNIT}")


class Key(NamedTuple):
    """What an attribute's name says."""

    role: Literal["start", "end", "at"]
    unit_m: float | None
    vague: bool  # it may well be something other than chainage


class Measure(NamedTuple):
    number: float
    unit_m: float | None
    explicit: bool  # the text alone shows that it is chainage


@lru_cache(1024)
def measure_key(name: str) -> Key | None:
    if not (match := _KEY.fullmatch(plain_key(name))):
        return None
    end = match["before"] or match["after"]
    unit = _UNITS.get(match["unit"]) or (None if match["vague"] else _UNITS.get(match["word"]))
    return Key("at" if not end else "end" if end in ("to", "end") else "start", unit, bool(match["vague"]))


def read_measure(value: Any) -> Measure | None:
    """From 31.2, "KP 31,2", "km 31+200", "MP 19.4", or a station in feet such as "1023+62"."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Measure(value, None, False) if abs(value) < 1e12 else None
    if not isinstance(value, str) or not (match := _VALUE.fullmatch(" ".join(value.lower().split()))):
        return None
    word_unit = None if match["vague"] else _UNITS.get(match["word"])
    if match["plus"]:
        in_feet = len(match["plus"]) == 2 and word_unit != 1000
        rest = float(f"{match['plus']}.{match['part'] or 0}")
        number = abs(int(match["whole"])) * (100 if in_feet else 1000) + rest
        unit = _UNITS.get(match["unit"]) or (FOOT_M if in_feet else 1.0)
        return Measure(-number if match["whole"][0] == "-" else number, unit, True)
    unit_m = _UNITS.get(match["unit"]) or word_unit
    explicit = (
        match["word"] == "chainage" or bool(word_unit) or unit_m == 1000 or bool(match["word"] and unit_m)
    )
    return Measure(float(f"{match['whole']}.{match['part'] or 0}"), unit_m, explicit)


def read_attribute(value: Any, mark: str | None = None) -> Measure | None:
    """As `read_measure`, where the name shows that it is chainage, so that 1,200.5 and 1.2E+03 are too."""
    with suppress(ValueError, LowskyError):
        value = read_number(value, mark) if isinstance(value, str) else value
    return read_measure(value)


def unit_of(steps: Floats, lengths_m: Floats, stated_m: float | None) -> float | None:
    """Metres in the measures' unit, from how they grow over known lengths. Breaks don't sway the median."""
    usable = (abs(steps) > 0) & (lengths_m > 0)
    if not usable.any():
        return stated_m
    ratios = lengths_m[usable] / abs(steps[usable])
    ratio = float(np.quantile(ratios, 0.5, weights=lengths_m[usable], method="inverted_cdf"))

    def misfit(unit_m: float) -> float:
        return math.exp(abs(math.log(ratio / unit_m)))

    best = min(UNITS_M, key=misfit)
    if stated_m and misfit(stated_m) < WRONG_UNIT:
        return stated_m
    return best if misfit(best) < UNIT_TOLERANCE else stated_m
