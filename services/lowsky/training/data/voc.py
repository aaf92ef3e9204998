"""Pascal VOC: an XML file for each picture."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from lowsky.core.messages import Box
from lowsky.training.data.entries import (
    Entry,
    Mark,
    Read,
    around,
    class_name,
    lines_of,
    names_in,
    number,
    turned,
)
from lowsky.training.data.faults import Faults
from lowsky.training.data.tree import PARTS, Tree, opening, with_negatives


def label_files(tree: Tree) -> list[Path]:
    files = tree.ending(".xml")
    folders = {file.parent for file in files if b"<annotation" in opening(file).replace(b"<annotations", b"")}
    return [file for file in files if file.parent in folders and not file.name.endswith(".aux.xml")]


def read(tree: Tree, files: list[Path], faults: Faults) -> Read:
    entries: dict[Path, Entry] = {}
    read_from: dict[Path, Path] = {}
    for file in files:
        with faults.at(file):
            root = _root(file)
            # The name inside goes stale when files are renamed, so the file's own comes first.
            picture = tree.picture_of(file) or tree.picture(root.findtext("filename", "").strip(), file)
            if picture is None:
                raise ValueError(f"no picture of this name lies under {tree.root}")
            if read_from.setdefault(picture, file) != file:
                raise ValueError(f"{picture.name} has labels in {read_from[picture]} too; keep one of them")
            width, height = (number(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
            entries[picture] = Entry(
                picture, None, {None: _marks(root, file, faults)}, stated_wh=(width, height)
            )
    parts = _listed_parts(tree, faults)
    found = [
        entries.get(picture) or Entry(picture, None) for picture in with_negatives(tree, entries, faults)
    ]
    for entry in found:
        entry.part = parts.get(entry.path) or tree.part_of(entry.path)
    return names_in(found), found


def _root(file: Path) -> Element:
    try:
        root: Element = ElementTree.parse(file).getroot()  # type: ignore[assignment]
    except (ParseError, LookupError) as error:
        raise ValueError(f"not valid XML: {error}") from None
    except DefusedXmlException:
        raise ValueError("XML that declares entities is refused") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise ValueError(f"a Pascal VOC file starts with <annotation>, not <{root.tag}>")
    return root


def _marks(root: Element, file: Path, faults: Faults) -> list[Mark]:
    marks = []
    for place, thing in enumerate(root.findall("object"), 1):
        with faults.at(where := f"{file}, object {place}"):
            name = class_name(thing.findtext("name", ""))
            difficult = thing.findtext("difficult", "").strip().lower() in ("1", "true")
            marks.append(Mark(name, _box(thing), where, difficult))
    return marks


def _box(thing: Element) -> Box:
    def numbers(parent: str, *tags: str) -> list[float]:
        if missing := [tag for tag in tags if thing.find(f"{parent}/{tag}") is None]:
            raise ValueError(f"<{parent}> with <{missing[0]}> is missing")
        return [number(thing.findtext(f"{parent}/{tag}")) for tag in tags]

    if thing.find("robndbox") is not None:  # roLabelImg's turned box
        x, y, width, height, angle = numbers("robndbox", "cx", "cy", "w", "h", "angle")
        return turned((x - width / 2, y - height / 2, width, height), math.degrees(angle))
    degrees = number(thing.findtext("attributes/attribute[name='rotation']/value") or 0)  # CVAT's
    return turned(around(numbers("bndbox", "xmin", "ymin", "xmax", "ymax")), degrees)


def _listed_parts(tree: Tree, faults: Faults) -> dict[Path, str]:
    """From ImageSets/Main. trainval.txt holds val.txt's pictures too, so training comes last."""
    parts: dict[Path, str] = {}
    lists = [file for file in tree.ending(".txt") if file.parent.name in ("Main", "ImageSets")]
    for part in ("val", "test", "train"):
        for file in (file for file in lists if PARTS.get(file.stem.lower()) == part):
            for where, line in lines_of(file, faults):
                with faults.at(where):
                    if (picture := tree.picture(f"{line}.*", file) or tree.picture(line, file)) is None:
                        raise ValueError(f"the picture {line} is not under {tree.root}")
                    parts.setdefault(picture, part)
    return parts
