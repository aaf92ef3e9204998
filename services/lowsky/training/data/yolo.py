"""YOLO: a text file for each picture, as Ultralytics, Darknet, Roboflow, CVAT and labelImg lay it out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lowsky.core.messages import Box
from lowsky.training.data.description import Description, endings, read_description
from lowsky.training.data.entries import Entry, Mark, Read, around, class_name, lines_of, number
from lowsky.training.data.faults import Faults
from lowsky.training.data.tree import PARTS, Tree, opening, paired, part_named, with_negatives

NAME_LISTS = re.compile(r"_?classes\.txt|labels\.txt|.*\.names|.*\.labels", re.IGNORECASE)
SLACK = 0.5  # how far past the picture's edge, in its sides, a number is still taken for a fraction


def label_files(tree: Tree) -> list[Path]:
    """The text files named after pictures, and those beside them that look like labels."""
    texts = [file for file in tree.ending(".txt") if not NAME_LISTS.fullmatch(file.name)]
    named = {file for file in texts if tree.has_picture_for(file) and file.parent.name != "Main"}
    folders = {file.parent for file in named}
    return [
        file
        for file in texts
        if file in named
        or ((file.parent in folders or not named) and re.match(rb"\s*([\d.]+\s+){4}", opening(file)))
    ]


def read(tree: Tree, files: list[Path], faults: Faults, described: Description | None = None) -> Read:
    described = described or _description(tree, faults)
    names = described.names if described else _listed_names(tree, faults)
    parts = _declared_parts(tree, described, faults)
    faults.stop_if_any()
    pairs = paired(tree, files, faults)
    entries = []
    for picture in with_negatives(tree, pairs, faults, parts if described else None):
        marks = []
        for where, line in lines_of(pairs[picture], faults) if picture in pairs else ():
            with faults.at(where):
                if cells := line.partition("#")[0].split():
                    cells = cells[:5] if described and described.has_keypoints else cells
                    marks.append(Mark(_name(cells[0], names), _box(cells[1:]), where))
        entries.append(Entry(picture, parts.get(picture) or tree.part_of(picture), {None: marks}, True))
    if not names:
        faults.note("no data.yaml or classes.txt names the classes, so they go by number", tree.root)
        names = {int(mark.name): mark.name for entry in entries for mark in entry.marks[None]}
    return list(dict.fromkeys(name for _, name in sorted(names.items()))), entries


def _name(cell: str, names: dict[int, str]) -> str:
    if not re.fullmatch(r"\d{1,9}(\.0*)?|\d\.\d+e\+0\d", cell) or not float(cell).is_integer():
        raise ValueError(f"{cell!r} is not a class number; a line is `class x y w h`, parted by spaces")
    index = int(float(cell))
    if names and index not in names:
        raise ValueError(f"the class {index} has no name; the names go from {min(names)} to {max(names)}")
    return names.get(index, str(index))


def _box(cells: list[str]) -> Box:
    values = [number(cell) for cell in cells]
    if len(values) == 5:
        values.pop()  # a saved prediction's score, or CVAT's track
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"{len(cells) + 1} values; a line is `class x y w h`, or a class and x y pairs")
    if not all(-SLACK <= value <= 1 + SLACK for value in values):
        raise ValueError("YOLO gives places as fractions of the picture, from 0 to 1, not in pixels")
    if len(values) > 4:  # an outline, or the corners of a turned box
        return around(values)
    x, y, width, height = values
    return x - width / 2, y - height / 2, width, height


def _above(tree: Tree, *names: str) -> list[Path]:
    """Where one part is read alone, the classes are named in the folder above it."""
    root = tree.root.resolve()
    return [file for name in names if part_named(root.name) and (file := root.parent / name).is_file()]


def _listed_names(tree: Tree, faults: Faults) -> dict[int, str]:
    files = [file for file in tree.files if NAME_LISTS.fullmatch(file.name)]
    lists: dict[tuple[str, ...], Path] = {}
    for file in files or _above(tree, "classes.txt", "obj.names"):
        with faults.at(file):
            lists[tuple(class_name(line) for _, line in lines_of(file, faults))] = file
    longest = max(lists, key=len, default=())
    for names, file in lists.items():
        if names != longest[: len(names)]:  # labelImg's list grows as the labelling goes on
            faults.add(file, f"lists other classes than {lists[longest]}, or in another order")
    return dict(enumerate(longest))


def _description(tree: Tree, faults: Faults) -> Description | None:
    usual = ("data.yaml", "dataset.yaml")
    files = [file for file in tree.ending(".yaml", ".yml") if file.parent == tree.root]
    files = files or [file for file in tree.files if file.name in usual]
    found = []
    for file in files or _above(tree, *usual):
        with faults.at(file):
            if described := read_description(file):
                found.append(described if files else replace(described, places={}))
            elif file.name in usual:
                raise ValueError("the key `names`, which lists the classes, is missing")
    if len(found) > 1:
        faults.add(found[0].path, f"{found[1].path} describes data too; name the one to read")
    return next(iter(found), None)


def _declared_parts(tree: Tree, described: Description | None, faults: Faults) -> dict[Path, str]:
    """The part of each picture that the description, or a list such as train.txt, puts in one."""
    parts: dict[Path, str] = {}
    for part in ("train", "val", "test"):  # a picture that is in two is trained on, and so not held out
        if described and described.places:
            for place in described.places.get(part, []):
                found = _pictures_at(tree, place, faults)
                if not found and part == "train":
                    faults.add(described.path, f"`train` names {place}, which has no picture in {tree.root}")
                elif not found:  # Roboflow names all three, whatever it exports
                    faults.note(f"`{part}` names a place without pictures", f"{described.path}, {place}")
                parts = dict.fromkeys(found, part) | parts
        else:
            for file in tree.ending(".txt"):
                if PARTS.get(file.stem.lower()) == part and not tree.has_picture_for(file):
                    parts = dict.fromkeys(_listed_pictures(tree, file, faults), part) | parts
    return parts


def _pictures_at(tree: Tree, place: str, faults: Faults) -> list[Path]:
    for ending in endings(place):
        if place.lower().endswith(".txt"):
            if lists := [file for file in tree.ending(".txt") if file.parts[-len(ending) :] == ending]:
                return list(_listed_pictures(tree, lists[0], faults))
        elif found := tree.pictures_under(ending):
            return found
    return []


def _listed_pictures(tree: Tree, file: Path, faults: Faults) -> Iterator[Path]:
    for where, line in lines_of(file, faults):
        with faults.at(where):
            if (picture := tree.picture(line, file) or tree.picture(f"{line}.*", file)) is None:
                raise ValueError(f"the picture {line} is not under {tree.root}")
            yield picture
