"""Tells whether a file is shorter than its own header says. FFmpeg just stops early, without an error."""

import os
from pathlib import Path
from typing import BinaryIO

MATROSKA = b"\x1a\x45\xdf\xa3"
MP4_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"mdat", b"free", b"skip", b"wide", b"sidx", b"uuid")


def is_cut_off(path: Path) -> bool:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(377)
        if head[4:8] in MP4_BOXES:
            return _mp4_length(file) > size
        if head.startswith(MATROSKA):
            return _matroska_length(file) > size
        if head.startswith(b"RIFF"):
            return _avi_length(file) > size
        return head[::188] == b"GGG" and size % 188 != 0  # MPEG-TS comes in whole 188-byte packets


def _mp4_length(file: BinaryIO) -> int:
    end = 0
    while (box := _read(file, end, 16))[4:8] in MP4_BOXES:
        length = int.from_bytes(box[:4])
        if length == 1:
            length = int.from_bytes(box[8:])
        if length < 8:  # zero means "to the end of the file"
            break
        end += length
    return end


def _avi_length(file: BinaryIO) -> int:
    end = 0
    while (chunk := _read(file, end, 8)).startswith(b"RIFF") and chunk[4:] != b"\xff" * 4:
        end += 8 + int.from_bytes(chunk[4:], "little")
    return end


def _matroska_length(file: BinaryIO) -> int:
    """The file is two elements, a header and a segment: each a 4-byte id, a length and its content."""
    end = 0
    for _ in range(2):
        field = _read(file, end + 4, 8).ljust(8, b"\0")
        width = min(9 - field[0].bit_length(), 8)
        unknown = (1 << 7 * width) - 1  # as a live recorder leaves it
        length = int.from_bytes(field[:width]) & unknown
        if length == unknown:
            break
        end += 4 + width + length
    return end


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    if position >= file.seek(0, os.SEEK_END):
        return b""
    file.seek(position)
    return file.read(count)
