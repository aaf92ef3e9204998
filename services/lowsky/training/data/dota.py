"""DOTA: a text file for each picture, with the four corners of each object in pixels."""

import re
from pathlib import Path

from lowsky.training.data.entries import Entry, Mark, Read, around, class_name, lines_of, names_in, number
from lowsky.training.data.faults import Faults
from lowsky.training.data.tree import Tree, opening, paired, with_negatives

HEADING = re.compile(r"(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
OPENING = re.compile(rb"^\W*(imagesource:|(-?[\d.]+\s+){8}[^\d\s.-])", re.MULTILINE)
LOOKED_AT = 50  # files, to tell this format from YOLO's


def is_dota(files: list[Path]) -> bool:
    filled = (text for text in map(opening, files) if text.strip())
    return any(OPENING.search(text) for _, text in zip(range(LOOKED_AT), filled, strict=False))


def read(tree: Tree, files: list[Path], faults: Faults) -> Read:
    pairs = paired(tree, files, faults)
    entries = []
    for picture in with_negatives(tree, pairs, faults):
        marks = []
        for where, line in lines_of(pairs[picture], faults) if picture in pairs else ():
            if not HEADING.match(line) and not line.startswith("#"):
                with faults.at(where):
                    marks.append(_mark(line.split(), where))
        entries.append(Entry(picture, tree.part_of(picture), {None: marks}))
    return names_in(entries), entries


def _mark(cells: list[str], where: str) -> Mark:
    corners, words = cells[:8], cells[8:]
    if not words or (len(words) == 1 and words[0].isdecimal()):
        raise ValueError("a line is `x1 y1 x2 y2 x3 y3 x4 y4 class difficult`")
    difficult = int(words.pop()) if words[-1].isdecimal() else 0
    return Mark(class_name(" ".join(words)), around([number(cell) for cell in corners]), where, difficult > 0)
