"""Reads the real photos that renders stand on."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import cv2
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Box
from lowsky.render.ground import Photo, without
from lowsky.render.shoot import SIDE
from lowsky.training.data import read_dataset
from lowsky.training.data.decoding import read_picture
from lowsky.training.data.tree import PICTURE_SUFFIXES

USUAL_M = 0.12  # a pixel, for a photo whose scale isn't noted
LONGEST_SIDE = 2048  # a larger photo is shrunk to this
type Side = Annotated[float, Field(gt=0, le=1e6)]
type Place = Annotated[float, Field(ge=-1e6, le=1e6)]
type Boxes = list[tuple[Place, Place, Side, Side]]


class _Note(BaseModel):
    model_config = ConfigDict(extra="forbid")

    metres_per_pixel: Annotated[float, Field(gt=0, le=100)] | None = None
    top: NonNegativeInt = 0  # the rows above show sky or the far distance
    structure: Boxes = []
    car: Boxes = []
    mask: Boxes = []


class _Notes(BaseModel):
    format: Literal[1] = 1
    photos: dict[str, _Note]


def read_sites(
    folders: Sequence[Path], labelled: Sequence[tuple[str, Path]], notes_file: Path | None
) -> dict[str, list[Photo]]:
    """A site is a folder of photos, or a data set whose boxes all take the label given with it."""
    notes = _read_notes(notes_file) if notes_file else {}
    sites = defaultdict(list)
    for folder in folders:
        paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in PICTURE_SUFFIXES)
        if not paths:
            raise LowskyError(f"{folder}: is not a folder that holds photos")
        for path in paths:
            sites[path.resolve().parent.name].append(_photo(path, [], notes))
    for label, data in labelled:
        for sample in read_dataset(data).samples:
            marks = [(label, tuple(box)) for box in sample.boxes_xywh.tolist()]
            sites[data.resolve().name].append(_photo(sample.path, marks, notes))
    return dict(sites)


def _read_notes(path: Path) -> dict[str, _Note]:
    try:
        return _Notes.model_validate_json(path.read_text("utf-8-sig")).photos
    except (OSError, UnicodeError) as error:
        raise LowskyError(f"{path}: can't be read as UTF-8 text ({error})") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise LowskyError(": ".join([str(path), *map(str, fault["loc"]), fault["msg"]])) from None


def _photo(path: Path, marks: list[tuple[str, Box]], notes: dict[str, _Note]) -> Photo:
    parts = path.absolute().parts
    note = next(filter(None, (notes.get("/".join(parts[n:])) for n in range(1, len(parts)))), _Note())
    marks = [*marks, *(("structure", box) for box in note.structure), *(("car", box) for box in note.car)]
    pixels = without(read_picture(path), list(note.mask), [box for _, box in marks])[note.top :]
    if min(pixels.shape[:2]) < SIDE // 4:
        raise LowskyError(f"{path}: shows under {SIDE // 4} px of ground across, which is too little")
    scale = min(LONGEST_SIDE / max(pixels.shape), 1)
    return Photo(
        cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
        note.metres_per_pixel / scale if note.metres_per_pixel else USUAL_M,
        [(label, (x * scale, (y - note.top) * scale, w * scale, h * scale)) for label, (x, y, w, h) in marks],
    )
