"""Video, with a CSV of `frame,label,x,y,w,h` beside each clip."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.rows import rows_of
from lowsky.training.data.entries import Entry, Mark, Read, class_name, names_in, number
from lowsky.training.data.faults import Faults
from lowsky.training.data.tree import Tree, name_key, part_named
from lowsky.video.sources import VIDEO_SUFFIXES

COLUMNS = ("frame", "label", "x", "y", "w", "h")
SPELLINGS = {"width": "w", "height": "h", "class": "label", "left": "x", "top": "y"}
CLIP_LIST = "clips.csv"
DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")  # with three digits, it may part thousands
HEADER_WITHIN = 20  # lines; a title may come first


def read(tree: Tree, videos: list[Path], faults: Faults) -> Read:
    listed = {
        (table.parent, _clip_key(row["clip"])): (where, row)
        for table in tree.files
        if table.name.lower() == CLIP_LIST
        for where, row in _rows(table, ("clip",), faults)
    }
    entries, unused = [], dict.fromkeys(where for where, _ in listed.values())
    for video in videos:
        keys = ((up, name_key(video.stem)) for up in video.parents)
        where, row = next((listed[key] for key in keys if key in listed), ("", {}))
        unused.pop(where, None)
        if (split := row.get("split", "")) and not part_named(split):
            faults.add(where, f"the split {split!r} is not train, val or test")
        scene = name_key(" ".join(row.get("scene", "").split()))
        entry = Entry(video, part_named(split) or tree.part_of(video), scene=scene or None)
        entry.marks.update(marks_beside(video, faults).items())
        entries.append(entry)
    for where in unused:  # as when a spreadsheet has made 007 into 7
        faults.note("rows that name none of the clips were left out", where)
    return names_in(entries), entries


def table_beside(video: Path) -> Path | None:
    return next(filter(Path.is_file, map(video.with_suffix, (".csv", ".CSV"))), None)


def marks_beside(video: Path, faults: Faults) -> dict[int, list[Mark]]:
    """A clip's labels by frame."""
    if (table := table_beside(video)) is None:
        faults.add(video.with_suffix(".csv"), "no such file; each clip needs its labels beside it")
        return {}
    marks = defaultdict(list)
    for where, row in _rows(table, COLUMNS, faults):
        with faults.at(where):
            frame, x, y, width, height = (number(row[column]) for column in COLUMNS if column != "label")
            if not frame.is_integer() or frame < 0:
                raise ValueError(f"the frame {row['frame']!r} is not a whole number from 0")
            if min(width, height) <= 0:
                raise ValueError("the box must have w and h above 0")
            marks[int(frame)].append(Mark(class_name(row["label"]).lower(), (x, y, width, height), where))
    return marks


def _clip_key(name: str) -> str:
    return name_key(Path(name).stem if Path(name).suffix.lower() in VIDEO_SUFFIXES else name)


def _rows(table: Path, needed: tuple[str, ...], faults: Faults) -> Iterator[tuple[str, dict[str, str]]]:
    with faults.at(table):
        lines = io.StringIO(table.read_text(encoding="utf-8-sig")).readlines()
        start, delimiter, header = _header(lines, needed)
        fewest = max(map(header.index, needed)) + 1
        try:
            for line, cells in rows_of(lines[start:], delimiter, start):
                where = f"{table}, line {line}"
                cells = [cell.replace(",", ".") if DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells]
                if not any(cells) or cells[0].startswith("#"):
                    continue
                if any(cells[len(header) :]) or len(cells) < fewest:
                    faults.add(where, f"{len(cells)} values for {len(header)} columns")
                else:
                    yield where, dict(zip(header, cells, strict=False))
        except LowskyError as error:
            raise ValueError(str(error)) from None


def _header(lines: list[str], needed: tuple[str, ...]) -> tuple[int, str, list[str]]:
    for line_number, line in enumerate(lines[:HEADER_WITHIN], 1):
        delimiter = max(",;\t|", key=line.count)  # spreadsheets choose by their locale
        names = [name.strip().strip('"').strip().lower() for name in line.split(delimiter)]
        if not set(needed) <= set(names):
            names = [SPELLINGS.get(name, name) for name in names]
        if all(names.count(name) == 1 for name in needed):
            return line_number, delimiter, names
    raise ValueError(f"the first line must name the columns {','.join(needed)}")
