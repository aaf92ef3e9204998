"""Tells which format a data set is in, and hands it to that reader."""

from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.training.data import coco, dota, tables, voc, yolo
from lowsky.training.data.description import read_description
from lowsky.training.data.entries import Read
from lowsky.training.data.faults import Faults
from lowsky.training.data.tree import Tree
from lowsky.video.sources import VIDEO_SUFFIXES

KNOWN = "lowsky reads YOLO, COCO, Pascal VOC, DOTA, and video with a CSV of frame,label,x,y,w,h beside it"


def read_labels(path: Path, faults: Faults) -> tuple[Path, Read]:
    """The folder that the data lies in, and what its labels say."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return _read_folder(path, faults)
    if not path.is_file():
        raise LowskyError(f"{path}: no such file or folder")
    if suffix in (".yaml", ".yml"):
        return _read_described(path, faults)
    if suffix == ".json":
        beside_pictures = path.parent.name.lower() != "annotations"
        tree = Tree(path.parent if beside_pictures else path.parent.parent)
        return tree.root, coco.read(tree, [path], faults)
    if suffix in VIDEO_SUFFIXES:
        return path.parent, tables.read(Tree(path.parent, [path]), [path], faults)
    advice = "unpack it" if suffix in (".zip", ".tar", ".gz", ".tgz") else "name its folder"
    raise LowskyError(f"{path}: not a data.yaml, a COCO file or a clip; {advice}")


def _read_described(file: Path, faults: Faults) -> tuple[Path, Read]:
    described = None
    with faults.at(file):
        if (described := read_description(file)) is None:
            raise ValueError("the key `names`, which lists the classes, is missing")
    faults.stop_if_any()
    assert described
    tree = Tree(described.home())
    texts = yolo.label_files(tree)
    if dota.is_dota(texts):  # Roboflow's export of turned boxes
        return tree.root, dota.read(tree, texts, faults)
    return tree.root, yolo.read(tree, texts, faults, described)


def _read_folder(folder: Path, faults: Faults) -> tuple[Path, Read]:
    tree = Tree(folder)
    if not tree.pictures and (folder / "data.yaml").is_file():
        return _read_described(folder / "data.yaml", faults)
    texts, videos = yolo.label_files(tree), tree.ending(*VIDEO_SUFFIXES)
    text_format = ("DOTA", dota.read) if dota.is_dota(texts) else ("YOLO", yolo.read)
    readers = [
        ("COCO", coco.read, coco.label_files(tree)),
        ("Pascal VOC", voc.read, voc.label_files(tree)),
        (*text_format, texts),
        ("video", tables.read, videos if any(map(tables.table_beside, videos)) else []),
    ]
    found = [reader for reader in readers if reader[2]] or (
        [("video", tables.read, videos)] if videos else []
    )
    if not found:
        for file in tree.ending(".json")[:1]:
            coco.read(tree, [file], faults)  # it says why the file is no COCO file
        faults.add(folder, f"no labels found; {KNOWN}")
        faults.stop_if_any()
    (name, read, files), *others = found
    for other, _, unread in others:
        faults.note(f"the {name} labels were read, and the {other} labels beside them were not", unread[0])
    return folder, read(tree, files, faults)
