"""COCO: one JSON file for a folder of pictures."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lowsky.core.messages import Box
from lowsky.training.data.entries import Entry, Mark, Read, around, class_name, number, turned
from lowsky.training.data.faults import Faults
from lowsky.training.data.tree import Tree, opening, part_named

type Record = dict[str, Any]
MAX_BYTES = 2**30


def label_files(tree: Tree) -> list[Path]:
    files = [
        file for file in tree.ending(".json") if not tree.has_picture_for(file) and _lists_pictures(file)
    ]
    # Captions and key points lie beside the instances, and a whole set beside its parts.
    files = [file for file in files if file.name.startswith("instances")] or files
    return sorted(files, key=lambda file: _part(tree, file) is None)


def read(tree: Tree, files: list[Path], faults: Faults) -> Read:
    classes: list[str] = []
    entries: dict[Path, tuple[Path, Entry]] = {}
    for file in files:
        with faults.at(file):
            content = _content(file)
            names = _names(content, file, faults)
            classes += names.values()
            for entry in _entries(content, names, tree, file, faults):
                earlier, kept = entries.setdefault(entry.path, (file, entry))
                if kept is not entry and (earlier == file or kept.part == entry.part):
                    faults.add(file, f"{entry.path.name} is listed in {earlier} already; keep or name one")
    return list(dict.fromkeys(classes)), [entry for _, entry in entries.values()]


def _lists_pictures(file: Path) -> bool:
    if file.stat().st_size > MAX_BYTES:  # it will be refused, so its start is enough to go by
        start = opening(file, 2**20)
        return b'"images"' in start or b'"annotations"' in start
    content = file.read_bytes()
    return b'"images"' in content and b'"file_name"' in content


def _part(tree: Tree, file: Path) -> str | None:
    return part_named(file.stem) or tree.part_of(file)


def _content(file: Path) -> Record:
    if file.stat().st_size > MAX_BYTES:
        raise ValueError("the file is over 1 GiB; part it in several")
    try:
        content = json.loads(file.read_bytes())
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        ) from None
    except RecursionError:
        raise ValueError("nested too deeply for a COCO file") from None
    for key in ("images", "annotations", "categories"):
        records = content.get(key) if isinstance(content, dict) else None
        if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
            raise ValueError(f"a COCO file has a list of objects under `{key}`, and this has none")
    return dict(content)


def _field(record: Record, key: str) -> str:
    """As text, since tools differ on whether an id is 1, 1.0 or "1"."""
    if not isinstance(value := record.get(key), str | int | float) or not str(value).strip():
        raise ValueError(f"`{key}` is missing")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _names(content: Record, file: Path, faults: Faults) -> dict[str, str]:
    used = {str(annotation.get("category_id")) for annotation in content["annotations"]}
    children = [c for c in content["categories"] if c.get("supercategory") != c.get("name") or c.get("id")]
    parents = {str(category.get("supercategory")) for category in children}
    names: dict[str, str] = {}
    for place, category in enumerate(content["categories"]):
        with faults.at(f"{file}, categories[{place}]"):
            key, name = _field(category, "id"), class_name(_field(category, "name"))
            if key == "0" and key not in used and name in parents:  # Roboflow lists the project as a class
                continue
            if names.setdefault(key, name) != name:
                raise ValueError(f"the id {key} is {names[key]}'s already")
    return names


def _entries(
    content: Record, names: dict[str, str], tree: Tree, file: Path, faults: Faults
) -> Iterator[Entry]:
    by_id: dict[str, Entry | None] = {}
    for place, image in enumerate(content["images"]):
        with faults.at(f"{file}, images[{place}]"):
            if (key := _field(image, "id")) in by_id:
                raise ValueError(f"the id {key} is another picture's too")
            by_id[key] = None  # so that its annotations aren't faults too
            name = _field(image, "file_name")
            if (picture := tree.picture(name, file) or tree.picture(unquote(name), file)) is None:
                raise ValueError(f"the picture {name} is not under {tree.root}")
            width, height = (number(image.get(side) or 0) for side in ("width", "height"))
            part, video = _part(tree, file) or tree.part_of(picture), image.get("video_id")
            scene = None if video is None else f"{file.relative_to(tree.root)}, video {video}"
            by_id[key] = Entry(picture, part, {None: []}, stated_wh=(width, height), scene=scene)
    for place, annotation in enumerate(content["annotations"]):
        with faults.at(where := f"{file}, annotations[{place}]"):
            image_id, category = _field(annotation, "image_id"), _field(annotation, "category_id")
            if image_id not in by_id:
                raise ValueError(f"no picture has the id {image_id}")
            if category not in names:
                raise ValueError(f"no category has the id {category}")
            ignored = any(annotation.get(flag) in (1, "1") for flag in ("iscrowd", "ignore"))
            if entry := by_id[image_id]:
                entry.marks[None].append(Mark(names[category], _box(annotation), where, ignored))
    return filter(None, by_id.values())


def _box(annotation: Record) -> Box:
    box, outlines, more = (annotation.get(key) for key in ("bbox", "segmentation", "attributes"))
    if isinstance(box, list) and len(box) == 4:
        x, y, width, height = map(number, box)
        degrees = number(more.get("rotation") or 0) if isinstance(more, dict) else 0  # CVAT's
        return turned((x, y, width, height), degrees)
    if not box and isinstance(outlines, list) and all(isinstance(outline, list) for outline in outlines):
        corners = [number(value) for outline in outlines for value in outline]
        if len(corners) >= 6:
            return around(corners)
    raise ValueError("`bbox` must be [x, y, width, height]")
