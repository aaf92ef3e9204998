"""Reads one source into frames."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Protocol, Self

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.errors import SourceError
from lowsky.core.footage import Footage, Look
from lowsky.core.messages import Frame
from lowsky.decoder.cutoff import is_cut_off
from lowsky.decoder.receiver import Receiver
from lowsky.decoder.ring import RingTape
from lowsky.telemetry.finding import Stamper, stamper_for
from lowsky.video import display
from lowsky.video.clock import timed_packets
from lowsky.video.coding import Coding, Unpacker
from lowsky.video.opening import MAX_PIXELS, TOO_LARGE, cause, is_endless, open_video
from lowsky.video.sources import Source
from lowsky.video.stored import StoredTape

SKIP_AFTER = 1.0  # seconds that a live packet may wait; after that, decoding skips to the newest key frame
SHED_AFTER = 2.0  # and after this, with no key frame to skip to, it is decoded but not handed on
CLOSING_FRAMES = 3  # a stated length may be a frame or two out


class Stop(Protocol):
    def is_set(self) -> bool: ...


class Decoder:
    """Enter it, then iterate once. Whatever can be read is yielded before a `SourceError` is raised."""

    def __init__(
        self,
        source: Source,
        stop: Stop | None = None,
        threads: int = 1,
        start: float = 0.0,
        ring: RingTape | None = None,
        camera: CameraSettings | None = None,
    ) -> None:
        """An endless source's first frame gets the time `start`, and its packets go to `ring`."""
        self.source = source
        self.arrival = 0.0  # when the newest frame's data came, by the monotonic clock
        self.frame_count: int | None = None  # an estimate, known once entered
        self.shed = 0  # live frames dropped because the consumer was slow; `Frame.index` counts them too
        self._stop = stop
        self._threads = threads
        self._start = start
        self._camera = camera or CameraSettings()
        self._stamp: Stamper | None = None
        self._receiver: Receiver | None = None
        self._tape = (ring or RingTape()) if source.live else StoredTape(source)
        self.footage: Footage = self._tape
        self._cleanup = ExitStack()
        self._frames: Iterator[Frame] | None = None
        self._reformatter = VideoReformatter()
        self._form: tuple[Coding, int, int, str] | None = None
        self._look: Look
        self._yielded = 0
        self._time = -1.0

    def __enter__(self) -> Self:
        container, stream = open_video(self.source)
        self._cleanup.callback(self._tape.close)
        try:
            self._begin(container, stream)
        except BaseException:
            container.close()
            self._cleanup.close()
            raise
        return self

    def _begin(self, container: InputContainer, stream: VideoStream) -> None:
        if isinstance(self._tape, RingTape) and is_endless(self.source, container, stream):
            from lowsky.telemetry.live import Live  # a plain file needs none of it

            live = Live(self.source, self._camera)
            self._cleanup.callback(live.close)
            self._tape.live, self._stamp = True, lambda when, _: live.at(when)
            receiver = Receiver(self.source, container, stream, self._tape, self._start, live.packets)
            receiver.start()
            self._cleanup.callback(receiver.close)
            self._receiver, self._frames = receiver, self._follow(self._tape, receiver)
        else:
            self._cleanup.enter_context(container)
            self._stamp = stamper_for(self.source, container, self._camera)
            seconds = (container.duration or 0) / av.time_base
            self.frame_count = stream.frames or round(seconds * (stream.guessed_rate or 0)) or None
            self._frames = self._read(container, stream)

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def __iter__(self) -> Iterator[Frame]:
        if self._frames is None:
            raise RuntimeError("iterate a Decoder inside its `with` block")
        return self._frames

    @property
    def outage(self) -> str | None:
        """Why an endless source is down, while it is."""
        return self._receiver.outage if self._receiver else None

    def _read(self, container: InputContainer, stream: VideoStream) -> Iterator[Frame]:
        coding = Coding(container, stream)
        unpacker = Unpacker(coding, self._threads)
        failure = None
        try:
            for packet in timed_packets(container, stream):
                if self._stopped():
                    return
                self._tape.add(packet, coding)
                self.arrival = time.monotonic()
                for when, picture in unpacker.decode(packet):
                    yield self._frame(when, picture, coding)
        except av.FFmpegError as error:
            failure = cause(error)
        for when, picture in unpacker.decode(None):
            yield self._frame(when, picture, coding)

        read = f"after {self._yielded} frames"
        if self._ended_early(stream):
            raise self._error(f"cut off {read}")
        if failure:
            raise self._error(f"damaged or unreadable {read} ({failure})")
        if not self._yielded:
            raise self._error("not a video, or no frame of it can be decoded")
        if unpacker.faults:
            raise self._error(f"damaged: {unpacker.faults} frames had errors, {self._yielded} were read")

    def _ended_early(self, stream: VideoStream) -> bool:
        if self.source.kind == "file":
            path = Path(self.source.addresses[0])
            return path.exists() and is_cut_off(path)
        promised = float((stream.duration or 0) * (stream.time_base or 0))
        return self._time < promised - max(1, 2 / float(stream.guessed_rate or 25))

    def _follow(self, ring: RingTape, receiver: Receiver) -> Iterator[Frame]:
        unpacker = None
        number = 0
        while not self._stopped():
            kept = ring.take(number, patience=0.1, max_wait=SKIP_AFTER)
            if kept is None:
                if not receiver.is_alive():
                    raise self._error("receiving stopped unexpectedly")
                continue
            if unpacker is None or unpacker.coding is not kept.coding:
                unpacker = Unpacker(kept.coding, self._threads, after=self._time)
            elif kept.number != number:
                unpacker.restart()
            self.shed += kept.number - number
            number, self.arrival = kept.number + 1, kept.arrival
            for when, picture in unpacker.decode(kept.packet):
                if self._yielded and time.monotonic() - kept.arrival > SHED_AFTER:
                    self._note_form(when, picture, kept.coding)
                    self.shed += 1
                else:
                    yield self._frame(when, picture, kept.coding)

    def _frame(self, when: float, picture: av.VideoFrame, coding: Coding) -> Frame:
        self._note_form(when, picture, coding)
        shown = picture, self._look, self._reformatter
        utc, pose = self._stamp(when, self._look.size) if self._stamp else (None, None)
        index = self._yielded + self.shed
        closing = self.frame_count is not None and 0 < self.frame_count - index <= CLOSING_FRAMES
        frame = Frame(index, when, display.luma(*shown), utc, pose, partial(display.bgr, *shown), closing)
        self._yielded += 1
        self._time = when
        return frame

    def _note_form(self, when: float, picture: av.VideoFrame, coding: Coding) -> None:
        form = (coding, picture.width, picture.height, picture.format.name)
        if form != self._form:
            self._form = form
            self._look = display.look_of(picture, coding.pixel_aspect)
            if self._look.size[0] * self._look.size[1] > MAX_PIXELS:
                raise self._error(TOO_LARGE)
            self._tape.begin_stretch(when, coding, self._look)

    def _stopped(self) -> bool:
        return self._stop is not None and self._stop.is_set()

    def _error(self, problem: str) -> SourceError:
        return SourceError(f"{self.source.name}: {problem}")
