"""Checks a file's labels against the file, and makes its samples."""

import numpy as np

from lowsky.core.messages import Box
from lowsky.training.data.decoding import TURNED, Glance
from lowsky.training.data.entries import Entry, Mark
from lowsky.training.data.faults import Faults
from lowsky.training.data.samples import NO_BOXES, NO_CLASSES, Sample


def samples_of(
    entry: Entry, seen: Glance, group: str, classes: dict[str, int], faults: Faults
) -> list[Sample]:
    width, height = seen.size_wh
    as_stored = seen.orientation in TURNED and width != height and entry.stated_wh == (height, width)
    if all(entry.stated_wh) and entry.stated_wh != seen.size_wh and not as_stored:
        stated = "{:g}x{:g}".format(*entry.stated_wh)
        faults.add(entry.path, f"the picture is {width}x{height}, but its labels were drawn on {stated}")
        return []
    if seen.orientation in range(2, 9):
        read = "as stored, and were turned with them" if as_stored else "as displayed"
        faults.note(f"pictures that EXIF turns are taken to be labelled {read}", entry.path)
    for frame, marks in entry.marks.items():
        if frame is not None and seen.frames is not None and frame >= seen.frames:
            faults.add(
                marks[0].where, f"there is no frame {frame}; the clip's go from 0 to {seen.frames - 1}"
            )

    def placed(mark: Mark) -> Box:
        x, y, w, h = mark.box
        if entry.fractions:
            return x * width, y * height, w * width, h * height
        if as_stored:
            x, y, w, h = y, x, h, w
            x = width - x - w if seen.orientation in (6, 7) else x
            y = height - y - h if seen.orientation in (7, 8) else y
        return x, y, w, h

    samples = []
    for frame in [None] if seen.frames is None else range(seen.frames):
        objects, ignored = {}, []
        for mark in entry.marks.get(frame, ()):
            if box := _within(placed(mark), seen.size_wh, mark.where, faults):
                if mark.ignored:
                    ignored.append(box)
                elif (box, mark.name) in objects:
                    faults.note("repeated boxes were left out", mark.where)
                else:
                    objects[box, mark.name] = classes[mark.name]
        samples.append(
            Sample(
                entry.path,
                frame,
                seen.size_wh,
                np.array([box for box, _ in objects], np.float32) if objects else NO_BOXES,
                np.array(list(objects.values()), np.int64) if objects else NO_CLASSES,
                group,
                np.array(ignored, np.float32) if ignored else NO_BOXES,
            )
        )
    return samples


def _within(box: Box, size_wh: tuple[int, int], where: str, faults: Faults) -> Box | None:
    x, y, width, height = box
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + width, size_wh[0]), min(y + height, size_wh[1])
    if min(width, height) < 0:
        faults.add(where, "the box's width or height is below 0")
    elif min(width, height) == 0:  # a stray click
        faults.note("boxes without width or height were left out", where)
    elif right <= left or bottom <= top:
        faults.add(where, "the box lies outside the picture, which is {}x{}".format(*size_wh))
    else:
        if (right - left) * (bottom - top) < width * height / 2:
            faults.note("boxes that lie mostly outside the picture were cut to it", where)
        return left, top, right - left, bottom - top
    return None
