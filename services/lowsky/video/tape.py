"""The part of keeping footage that is the same for files and for feeds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from av.video.reformatter import VideoReformatter

from lowsky.core.footage import TICKS, Look, Picture, Stretch, VideoPacket
from lowsky.video import display
from lowsky.video.coding import Coding, Unpacker

FORMS_KEPT = 256


@dataclass(frozen=True, slots=True)
class Form:
    """The video's form, from `start` until the next one."""

    start: float
    coding: Coding
    look: Look
    copyable: bool


class Tape(ABC):
    """A `Footage`, given a way to read packets again."""

    def __init__(self) -> None:
        self.live = False
        self.forms: tuple[Form, ...] = ()  # replaced and never changed, so other threads may read it

    @abstractmethod
    def key_times(self) -> list[float]: ...

    @abstractmethod
    def close(self) -> None:
        """Let go of open files. The footage can still be read."""

    @abstractmethod
    def _replay(self, start: float, coding: Coding) -> Iterator[VideoPacket]:
        """Packets from the last key frame at or before `start`, or else from the first one after it."""

    def begin_stretch(self, time: float, coding: Coding, look: Look) -> None:
        # After a change within a connection, its header no longer describes the packets.
        changed = bool(self.forms) and self.forms[-1].coding is coding
        form = Form(time, coding, look, not changed and not coding.lacks_display_times)
        self.forms = (*self.forms[-FORMS_KEPT:], form)

    def stretches(self, start: float, end: float) -> list[Stretch]:
        forms = self.forms
        ends = [*(form.start for form in forms), math.inf][1:]
        return [
            Stretch(
                max(start, form.start),
                min(end, form_end),
                form.look,
                form.coding.template if form.copyable else None,
                form.coding.reorder_depth,
            )
            for form, form_end in zip(forms, ends, strict=True)
            if max(start, form.start) < min(end, form_end)
        ]

    def packets(self, start: float, end: float) -> Iterator[VideoPacket]:
        newest = -math.inf
        for packet in self._replay(start, self._form_at(start).coding):
            time = (packet.pts or 0) / TICKS
            # B-frames from before the end may still follow the first packet past it.
            if time >= end and (packet.is_keyframe or end <= newest < time):
                return
            newest = max(newest, time)
            yield packet

    def pictures(self, start: float, end: float) -> Iterator[Picture]:
        form = self._form_at(start)
        unpacker, reformatter = Unpacker(form.coding), VideoReformatter()
        for packet in chain(self._replay(start, form.coding), [None]):
            for time, frame in unpacker.decode(packet):
                if time >= end:
                    return
                if time >= start:
                    yield Picture(time, partial(display.bgr, frame, form.look, reformatter))

    def _form_at(self, time: float) -> Form:
        return next((form for form in reversed(self.forms) if form.start <= time), self.forms[0])
