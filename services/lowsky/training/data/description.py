"""The data.yaml that describes a YOLO data set."""

import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from lowsky.training.data.entries import class_name
from lowsky.training.data.tree import PARTS, part_named

MAX_BYTES = 2**20
MOST_STEPS = 50


@dataclass(frozen=True)
class Description:
    path: Path
    names: dict[int, str]
    places: dict[str, list[str]]  # each part's folders, or lists of pictures
    base: str  # what the places start from
    has_keypoints: bool

    def home(self) -> Path:
        """The folder that holds the pictures and their labels, which need not be the file's own."""
        own = self.path.parent
        written = [place for places in self.places.values() for place in places]
        if not written or any((own / place.removeprefix("../")).exists() for place in written):
            return own
        found = [os.path.abspath(path) for place in written if (path := own / self.base / place).exists()]  # noqa: PTH100
        if not found:
            return own
        shared = Path(os.path.commonpath(found))
        while shared.is_file() or "images" in (shared.name, shared.parent.name):
            shared = shared.parent
        return shared


def read_description(file: Path) -> Description | None:
    """None for a YAML file of another kind."""
    if file.stat().st_size > MAX_BYTES:
        raise ValueError("over 1 MiB, which is too large for a data.yaml")
    try:  # all as text, or a class called `no` would be False
        content = yaml.load(file.read_text(encoding="utf-8-sig"), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict) or "names" not in content:
        return None
    listed = content["names"]
    pairs = list(listed.items() if isinstance(listed, dict) else enumerate(listed))
    if isinstance(listed, str) or not all(str(n).isdecimal() and isinstance(s, str) and s for n, s in pairs):
        raise ValueError("`names` must be a list of names, or map numbers to names")
    if content.get("nc", "") not in ("", str(len(pairs))):
        raise ValueError(f"`nc` is not the number of names, which is {len(pairs)}")
    places = {
        PARTS[key.lower()]: [
            place.replace("\\", "/")
            for place in (value if isinstance(value, list) else [value])
            if isinstance(place, str) and place not in ("", "null", "~")
        ]
        for key, value in content.items()
        if key.lower() in PARTS
    }
    base = content.get("path")
    names = {int(index): class_name(name) for index, name in pairs}
    return Description(file, names, places, base if isinstance(base, str) else "", "kpt_shape" in content)


def endings(place: str) -> list[tuple[str, ...]]:
    """What may be left of a place that was written on another machine, the longest first."""
    steps = [step for step in place.split("/") if step not in ("", ".", "..")][-MOST_STEPS:]
    # Without `valid`, valid/images would be every part's.
    last = max((at for at, step in enumerate(steps) if part_named(step)), default=max(len(steps) - 1, 0))
    return [tuple(steps[start:]) for start in range(last + 1)]
