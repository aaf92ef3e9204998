"""The files of a data set, and which of them belong together."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path, PurePosixPath

from lowsky.core.errors import LowskyError
from lowsky.training.data.faults import Faults

PICTURE_SUFFIXES = frozenset({".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
PARTS = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Masks that lie beside the pictures under the same names, and what macOS adds to an archive.
PASSED_OVER = frozenset({"SegmentationClass", "SegmentationObject", "__MACOSX"})
KINDS = frozenset({"annotations", "images", "jpegimages", "labels", "labeltxt"})  # of twin folders
FILLERS = KINDS | {"coco", "data", "dataset", "imgs", "json", "set", "split", "txt", "v"}
MAX_FILES = 2_000_000


class Tree:
    def __init__(self, root: Path, files: list[Path] | None = None) -> None:
        self.root = root
        self.files = files or list(_walk(root))
        self.pictures = self.ending(*PICTURE_SUFFIXES)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for picture in self.pictures:
            self._by_stem[name_key(picture.stem)].append(picture)
            self._by_place[_place(self._folders(picture), picture.stem)].append(picture)

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def part_of(self, file: Path) -> str | None:
        """The part that the folders above a file name: valid/, val2017/, obj_train_data/."""
        return next(filter(None, map(part_named, reversed(self._folders(file)))), None)

    def picture(self, name: str, named_in: Path) -> Path | None:
        """The picture that a label file names, though the name may be a path on another machine."""
        written = PurePosixPath(name.replace("\\", "/"))
        folders = written.parts[:-1]
        # Where it is expected, first: searching among a thousand clips' 0001.jpg is slow.
        for place in (folders, folders[1:]) if folders else (self._folders(named_in),):
            if place and (pictures := self._by_place.get(_place(place, written.stem))):
                return self._nearest(pictures, named_in, written)
        return self._nearest(self._by_stem.get(name_key(written.stem), []), named_in, written)

    def picture_of(self, labels: Path) -> Path | None:
        """The picture of the same name as a label file."""
        return self.picture(_picture_name(labels), labels)

    def has_picture_for(self, labels: Path) -> bool:
        return name_key(Path(_picture_name(labels)).stem) in self._by_stem

    def pictures_under(self, steps: tuple[str, ...]) -> list[Path]:
        """The pictures under the folders whose paths end in these steps."""
        inside = "".join(f"/{step}" for step in steps) + "/"
        return [p for p in self.pictures if inside in "/".join(("", *self._folders(p), ""))]

    def _nearest(self, pictures: list[Path], named_in: Path, written: PurePosixPath) -> Path | None:
        # Pictures of one name lie in several folders when clips or parts are numbered alike.
        if len(pictures) < 2:
            return next(iter(pictures), None)
        folders = self._folders(named_in)

        def closeness(picture: Path) -> tuple[int, int, bool, bool, int]:
            own = self._folders(picture)
            return (
                _shared(reversed(own), reversed(written.parts[:-1])),
                len(set(own) & set(folders)),
                self.part_of(picture) == (part_named(named_in.stem) or self.part_of(named_in)),
                picture.name == written.name,
                _shared(own, folders) - len(own),
            )

        best, second = sorted(pictures, key=closeness, reverse=True)[:2]
        if closeness(best) == closeness(second):
            raise ValueError(f"these labels could be for {best} or for {second}; remove or rename one")
        return best

    def _folders(self, file: Path) -> tuple[str, ...]:
        return file.parts[len(self.root.parts) : -1]


def part_named(name: str) -> str | None:
    """obj_train_data and val2017 name parts, and test_flight doesn't."""
    words = [word for word in re.findall("[a-z]+", name.lower()) if word not in FILLERS]
    return PARTS.get(words[-1]) if words else None


def paired(tree: Tree, files: list[Path], faults: Faults) -> dict[Path, Path]:
    """Each picture's label file, for the formats that have one a picture."""
    pairs: dict[Path, Path] = {}
    for file in files:
        with faults.at(file):
            if (picture := tree.picture_of(file)) is None:
                raise ValueError(f"no picture of this name lies under {tree.root}")
            if pairs.setdefault(picture, file) != file:
                raise ValueError(f"{picture.name} has labels in {pairs[picture]} too; keep one of them")
    return pairs


def with_negatives(
    tree: Tree, labelled: Collection[Path], faults: Faults, declared: Mapping[Path, str] | None = None
) -> Iterator[Path]:
    """The labelled pictures and those beside them, since tools write no file for a picture with no object."""
    folders = {picture.parent for picture in labelled}
    for picture in tree.pictures:
        unwanted = declared and picture not in declared
        if unwanted or (picture.parent not in folders and (declared or {}).get(picture) != "train"):
            faults.note("pictures outside the labelled parts were left out", picture)
            continue
        if picture not in labelled:
            faults.note("pictures without a label file are taken to hold no object", picture)
        yield picture


def opening(file: Path, size: int = 1000) -> bytes:
    """Enough of a file to tell its format."""
    with file.open("rb") as stream:
        return stream.read(size)


def name_key(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()  # names change so on the way from Windows or macOS


def _place(folders: tuple[str, ...], stem: str) -> tuple[str, ...]:
    return *(folder for folder in folders if folder.lower() not in KINDS), name_key(stem)


def _picture_name(labels: Path) -> str:
    """a.txt and a.jpg.txt are both for a.jpg."""
    return labels.stem if Path(labels.stem).suffix.lower() in PICTURE_SUFFIXES else labels.name


def _shared(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, first, second, strict=False)))


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise LowskyError(f"{error.filename}: {error.strerror}")

    seen, total, found = set(), 0, []
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in PASSED_OVER)
        if (total := total + len(names)) > MAX_FILES:
            raise LowskyError(f"{root}: more than {MAX_FILES:,} files; name the data set's own folder")
        found.append((folder, names))
    for folder, names in found:  # only now, since paths are slow to make
        files = (Path(folder, name) for name in sorted(names) if name[0] != ".")
        yield from (file for file in files if not file.is_fifo())
