"""What the formats' readers hand over, before it is checked against the pictures."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lowsky.core.messages import Box
from lowsky.training.data.faults import Faults


class Mark(NamedTuple):
    name: str
    box: Box
    where: str  # its file and line
    ignored: bool = False


@dataclass
class Entry:
    """A picture or a clip, with its labels."""

    path: Path
    part: str | None  # train, val or test, where the data says
    marks: dict[int | None, list[Mark]] = field(default_factory=dict)  # by frame; a picture's are under None
    fractions: bool = False  # the boxes are in fractions of the picture's sides
    stated_wh: tuple[float, float] = (0, 0)  # the size that the labels were drawn on; 0 where it isn't said
    scene: str | None = None


type Read = tuple[list[str], list[Entry]]  # the classes in order, and the entries


def number(text: object) -> float:
    try:
        value = float(text)  # type: ignore[arg-type]
    except TypeError, ValueError:
        hint = "; write decimals with a point" if isinstance(text, str) and "," in text else ""
        raise ValueError(f"{text!r} is not a number{hint}") from None
    if not math.isfinite(value):
        raise ValueError(f"{text!r} is not a finite number")
    return value


def class_name(text: str) -> str:
    """One spelling for names that look the same."""
    name = unicodedata.normalize("NFKC", text).strip()
    if not name:
        raise ValueError("the class's name is empty")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ValueError(f"the class's name {name!r} holds a control character")
    return name


def around(corners_xy: Sequence[float]) -> Box:
    """The upright box around x, y, x, y, ..."""
    xs, ys = corners_xy[0::2], corners_xy[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def turned(box: Box, degrees: float) -> Box:
    """The upright box around one that is turned about its centre."""
    x, y, width, height = box
    if not degrees:
        return box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = width * cos + height * sin, width * sin + height * cos
    return x + (width - across) / 2, y + (height - down) / 2, across, down


def lines_of(path: Path, faults: Faults) -> Iterator[tuple[str, str]]:
    """Each line that isn't blank, after where it is."""
    text = ""
    with faults.at(path):
        text = path.read_text(encoding="utf-8-sig")
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}, line {line_number}", line.strip()


def names_in(entries: list[Entry]) -> list[str]:
    return sorted({mark.name for entry in entries for marks in entry.marks.values() for mark in marks})
