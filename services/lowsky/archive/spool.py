"""A live feed's footage, copied from the bus to disk for as long as an event may need it."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path

from google.protobuf.message import DecodeError

from lowsky.archive.files import appearing
from lowsky.bus.chunks import Chunks
from lowsky.core.footage import TICKS, Stretch, VideoPacket
from lowsky.core.logs import logger
from lowsky.v1.bus_pb2 import Chunk
from lowsky.video.coding import Coding
from lowsky.video.shipping import unpack_coding, unpack_look, unpack_packet
from lowsky.video.tape import Tape

KEEP_FREE_BYTES = 2**29  # for the clips, and for whatever else shares the disk


@dataclass(frozen=True, slots=True)
class _Piece:
    name: str
    coding: Coding
    end: float
    keys: list[int]


class SpoolTape(Tape):
    """One thread may fetch while another reads. It starts with what an earlier process left in its folder."""

    def __init__(self, folder: Path, chunks: Chunks) -> None:
        super().__init__()
        self._folder, self._chunks = folder, chunks
        self._pieces: list[_Piece] = []
        self._codings: dict[str, Coding] = {}
        self._newest = ""
        self._lock = threading.Lock()
        for path in sorted(folder.glob("[0-9]*")):
            self._index(path.name, path.read_bytes())

    def fetch(self, start: float) -> None:
        """Copies the chunks that are new, going back no further than the key frame before `start`."""
        with self._lock:
            for name in self._chunks.names_from_key(round(start * TICKS)):
                if name > self._newest and (content := self._chunks.get(name)):
                    self._folder.mkdir(parents=True, exist_ok=True)
                    if shutil.disk_usage(self._folder).free < KEEP_FREE_BYTES:
                        logger().warning("footage not spooled, since the disk is nearly full")
                        return
                    with appearing(self._folder / name) as temporary:
                        temporary.write_bytes(content)
                    self._index(name, content)

    def forget(self, before: float) -> None:
        with self._lock:
            for piece in self._pieces:
                if piece.end < before:
                    (self._folder / piece.name).unlink(missing_ok=True)
            self._pieces = [piece for piece in self._pieces if piece.end >= before]
            used = {piece.coding for piece in self._pieces}
            self._codings = {id: coding for id, coding in self._codings.items() if coding in used}

    def key_times(self) -> list[float]:
        return sorted(key / TICKS for piece in self._pieces[:] for key in piece.keys)

    def stretches(self, start: float, end: float) -> list[Stretch]:
        return [
            s if _header_suffices(s) else replace(s, template=None) for s in super().stretches(start, end)
        ]

    def close(self) -> None:
        """It holds no file open."""

    def _index(self, name: str, content: bytes) -> None:
        self._newest = name
        with suppress(DecodeError):
            chunk = Chunk.FromString(content)
            if chunk.coding.id not in self._codings:
                self._codings[chunk.coding.id] = unpack_coding(chunk.coding)
            coding = self._codings[chunk.coding.id]
            for form in chunk.forms:
                if not self.forms or form.start > self.forms[-1].start:
                    self.begin_stretch(form.start, coding, unpack_look(form))
            end = max(packet.pts for packet in chunk.packets) / TICKS
            self._pieces.append(_Piece(name, coding, end, [p.pts for p in chunk.packets if p.key]))

    def _replay(self, start: float, coding: Coding) -> Iterator[VideoPacket]:
        run = [piece for piece in self._pieces[:] if piece.coding is coding]
        keys = [key for piece in run for key in piece.keys]
        first = max((key for key in keys if key / TICKS <= start), default=min(keys, default=None))
        pieces = dropwhile(lambda piece: first not in piece.keys, run)
        packets = (
            p for piece in pieces for p in Chunk.FromString((self._folder / piece.name).read_bytes()).packets
        )
        return map(unpack_packet, dropwhile(lambda packet: packet.pts != first, packets))


def _header_suffices(stretch: Stretch) -> bool:
    """The header from the bus lacks the rotation, and what MP4 needs for any codec but H.264."""
    look, template = stretch.look, stretch.template
    upright = not (look.transposed or look.flipped_x or look.flipped_y)
    return upright and template is not None and template.cctx.codec.canonical_name == "h264"
