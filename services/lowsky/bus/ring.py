"""Whole frames, in memory that a decoder shares with its gate.

The decoder fills a free slot and marks it with the frame's number. The gate works on the slot in place, and
frees it when its last view of it is gone, so a frame is copied once and never changes under its reader.
"""

import fcntl
import hashlib
import mmap
import os
import weakref
from pathlib import Path

import numpy as np

from lowsky.core.messages import Pixels

FOLDER = Path("/dev/shm")
SLOTS = 20  # the gate keeps 6 frames as its recent past
FREE = 0
HAS_COLOUR = 8 * SLOTS  # where a byte for each slot follows the marks
PLANES = 4  # luma, then BGR if the model wants it


def slot_bytes(max_pixels: int) -> int:
    return PLANES * max_pixels


def remove_leftovers(pair: str) -> None:
    """Rings that a killed decoder made and no gate opened."""
    for path in FOLDER.glob(f"{safe_name(pair)}-*"):
        path.unlink(missing_ok=True)


class RingWriter:
    """Slots take memory only as far as they are used, and the lowest free one is used first."""

    def __init__(self, pair: str, run: str, max_pixels: int) -> None:
        self.name = f"{safe_name(pair)}-{run}"
        self._file = open(FOLDER / self.name, "x+b", opener=_private)  # noqa: SIM115
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._slot_bytes = -(-slot_bytes(max_pixels) // mmap.PAGESIZE) * mmap.PAGESIZE
        self._file.truncate(mmap.PAGESIZE + SLOTS * self._slot_bytes)
        self._memory = mmap.mmap(self._file.fileno(), 0)
        self._marks = memoryview(self._memory)[: 8 * SLOTS].cast("q")
        self._reserved = [0] * SLOTS

    def write(self, index: int, luma: Pixels, bgr: Pixels | None = None) -> int | None:
        """The slot, or None if none is free."""
        marks = self._marks.tolist()
        if FREE not in marks:
            return None
        slot = marks.index(FREE)
        offset = mmap.PAGESIZE + slot * self._slot_bytes
        size = luma.size if bgr is None else PLANES * luma.size
        if self._reserved[slot] < size:
            # With the memory used up this raises an error, where writing would crash the process.
            os.posix_fallocate(self._file.fileno(), offset, size)
            self._reserved[slot] = size
        np.ndarray(luma.shape, np.uint8, self._memory, offset)[:] = luma
        if bgr is not None:
            np.ndarray((*luma.shape, 3), np.uint8, self._memory, offset + luma.size)[:] = bgr
        self._memory[HAS_COLOUR + slot] = bgr is not None
        self._marks[slot] = index + 1
        return slot

    def close(self) -> None:
        (FOLDER / self.name).unlink(missing_ok=True)
        self._marks.release()
        self._memory.close()
        self._file.close()


class RingReader:
    def __init__(self, name: str) -> None:
        path = FOLDER / Path(name).name
        self._file = path.open("r+b")
        weakref.finalize(self, self._file.close)
        path.unlink(missing_ok=True)  # now the system frees it, however the two processes end
        self._memory = mmap.mmap(self._file.fileno(), 0)
        self._marks = memoryview(self._memory)[: 8 * SLOTS].cast("q")
        self._slot_bytes = (len(self._memory) - mmap.PAGESIZE) // SLOTS

    @property
    def abandoned(self) -> bool:
        """Whether the decoder has closed the ring, or died."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def take(self, slot: int, index: int, width: int, height: int) -> tuple[Pixels, Pixels | None]:
        """Its luma, and its colour if that was sent."""
        offset = self._offset(slot, index)
        planes: Pixels = np.ndarray((PLANES, height, width), np.uint8, self._memory, offset)
        planes.flags.writeable = False
        weakref.finalize(planes, self._marks.__setitem__, slot, FREE)
        return planes[0], planes[1:].reshape(height, width, 3) if self._memory[HAS_COLOUR + slot] else None

    def take_file(self, slot: int, index: int, size: int) -> bytes:
        """A photo comes as its file, written as one row of luma: the gate picks the size to decode."""
        offset = self._offset(slot, index)
        data, self._marks[slot] = self._memory[offset : offset + size], FREE
        return data

    def _offset(self, slot: int, index: int) -> int:
        if self._marks[slot] != index + 1:
            raise LookupError(f"slot {slot} doesn't hold frame {index}")
        return mmap.PAGESIZE + slot * self._slot_bytes


def safe_name(pair: str) -> str:
    return f"lowsky-{hashlib.sha256(pair.encode()).hexdigest()[:12]}"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
