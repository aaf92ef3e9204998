"""A file's footage, read again from the file."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile

import av

from lowsky.core.footage import TICKS, VideoPacket
from lowsky.video.clock import timed_packets
from lowsky.video.coding import Coding
from lowsky.video.opening import open_video
from lowsky.video.sources import Source
from lowsky.video.tape import Tape

KEYS_KEPT = 20_000  # over a minute, even when each of 240 frames a second is a key frame
RECENT_PACKETS = 12
READERS = 3  # clips and snapshots each move forward, but not in step


class StoredTape(Tape):
    """Follows the decoder through the file with readers of its own.

    They never seek, because seeking fails in bare streams and where timestamps jump. Skipping packets
    costs about a hundredth of decoding them.
    """

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self._keys: deque[float] = deque(maxlen=KEYS_KEPT)
        self._readers: list[_Reader] = []

    def add(self, packet: VideoPacket, coding: Coding) -> None:
        if packet.is_keyframe or not self._keys:
            time = (packet.pts or 0) / TICKS
            if not self._keys or time > self._keys[-1]:
                self._keys.append(time)

    def key_times(self) -> list[float]:
        return list(self._keys)

    def close(self) -> None:
        while self._readers:
            self._readers.pop().container.close()

    def _replay(self, start: float, coding: Coding) -> Iterator[VideoPacket]:
        keys = self.key_times()
        key = round(keys[max(bisect_right(keys, start) - 1, 0)] * TICKS)
        self._readers.sort(key=lambda reader: reader.passed, reverse=True)
        reader = next((reader for reader in self._readers if reader.passed < key), None)
        if reader is None:
            if len(self._readers) == READERS:
                self._readers.pop().container.close()
            self._readers.append(reader := _Reader(self._source))
        return dropwhile(lambda packet: packet.pts != key, reader.packets())


class _Reader:
    """Remembers its last few packets, since finding the end of one span reads into the next."""

    def __init__(self, source: Source) -> None:
        self.container, stream = open_video(source)
        self.passed = -math.inf  # the newest pts that it can no longer give
        self._unread = timed_packets(self.container, stream)
        self._recent: deque[VideoPacket] = deque()

    def packets(self) -> Iterator[VideoPacket]:
        return chain(list(self._recent), self._read_on())

    def _read_on(self) -> Iterator[VideoPacket]:
        with suppress(av.FFmpegError):  # the decoder ends at the same place, and reports it
            for packet in self._unread:
                self._recent.append(packet)
                if len(self._recent) > RECENT_PACKETS:
                    self.passed = max(self.passed, self._recent.popleft().pts or 0)
                yield packet
