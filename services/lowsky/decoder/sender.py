"""Hands one run's frames to the gate, no faster than the later stages take them."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from lowsky.bus.connection import Bus
from lowsky.bus.feeds import next_epoch
from lowsky.bus.leases import Lease, Leases
from lowsky.bus.pair import DecoderEnd
from lowsky.bus.parcels import Pace
from lowsky.bus.ring import RingWriter
from lowsky.core.bundle import Manifest, named_bundle
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Frame, Pixels
from lowsky.core.settings import Settings
from lowsky.decoder.looks import Looks
from lowsky.decoder.previewer import Previewer
from lowsky.v1.bus_pb2 import Ending, FrameNote, Run, Stamp

WINDOW = 300  # frames that a file may be ahead of fusion
LOOKS_AHEAD = 2  # and of those, frames that a patrol tiles: each takes tens of megabytes
FILE_POLL_S, LIVE_POLL_S = 0.01, 0.1  # for a free slot; many feeds that poll fast starve their receivers
MODEL_CHECK_S = 5.0
LONGEST_STALL_S = 120.0  # then a message must have been lost


class RunOverError(Exception):
    """A later stage has lost its place, or the feed or its model has changed."""


class Sender:
    def __init__(
        self, bus: Bus, gate: DecoderEnd, leases: Leases, lease: Lease, finite: bool, deployment: Deployment
    ) -> None:
        self._end, self._gate = gate, gate.gate
        self._lease, self._record = lease, lease.record
        self._check()
        self._bundle = named_bundle(deployment.models_dir, self._record.feed.model)
        self._model, self._model_read = Manifest.load(self._bundle), time.monotonic()
        settings = Settings.from_json(self._record.settings_json)
        self._model.check_profile(settings.profile)
        self._looks = Looks(settings.camera) if settings.profile == "patrol" else None
        self._looked: deque[int] = deque(maxlen=LOOKS_AHEAD)
        self._run = Run(
            uid=lease.uid,
            epoch=leases.commit(lease, [next_epoch(lease.uid)])[0],
            model=self._record.feed.model,
            finite=finite,
            version=self._record.feed.version,
        )
        self._pace = Pace(bus, self._run)
        self._fused = 0
        self._ring = RingWriter(gate.pair, f"{lease.uid}-{self._run.epoch}", deployment.max_frame_pixels)
        self._introduced = False

    def send(self, stamp: Stamp, frame: Frame, previewer: Previewer | None = None) -> None:
        self._check()
        self._check_model()
        wants_colour = self._looks.take(frame) if self._looks else self._model.kind != "region"
        if self._run.finite:
            self._await_fusion(lambda: stamp.index - self._fused < WINDOW)
        if self._run.finite and self._looks and wants_colour:
            self._await_look(stamp)
        if previewer and (wants_colour or not self._looks):  # a patrol has boxes only where it looks
            previewer.offer(frame, stamp)
        bgr = frame.bgr() if wants_colour and frame.bgr else None
        self._send(FrameNote(slot=self._write(stamp, frame.luma, bgr), stamp=stamp))

    def send_photo(self, stamp: Stamp, data: bytes) -> None:
        """One that can't be read has no data, and its stamp says why."""
        self._check()
        self._check_model()
        self._await_look(stamp)
        slot = self._write(stamp, np.frombuffer(data, np.uint8)[None]) if data else 0
        self._send(FrameNote(slot=slot, stamp=stamp, file_bytes=len(data)))

    def end(self, error: str) -> None:
        """Returns only by raising: once fusion has recorded the end, the lease is withdrawn."""
        self._send(FrameNote(ending=Ending(error=error)))
        self._await_fusion(lambda: False)

    def close(self) -> None:
        self._ring.close()

    def _write(self, stamp: Stamp, luma: Pixels, bgr: Pixels | None = None) -> int:
        while (slot := self._ring.write(stamp.index, luma, bgr)) is None:
            time.sleep(FILE_POLL_S if self._run.finite else LIVE_POLL_S)
            self._check()
        return slot

    def _await_look(self, stamp: Stamp) -> None:
        self._await_fusion(lambda: len(self._looked) < LOOKS_AHEAD or self._fused > self._looked[0])
        self._looked.append(stamp.index)

    def _send(self, note: FrameNote) -> None:
        note.run.CopyFrom(self._run)
        if not self._introduced:
            if self._run.finite:  # not sooner, since it could expire while a large upload is fetched
                self._pace.begin()
            note.ring, note.settings_json, self._introduced = (
                self._ring.name,
                self._record.settings_json,
                True,
            )
        self._end.send(note)

    def _await_fusion(self, enough: Callable[[], bool]) -> None:
        advanced = time.monotonic()
        while not enough():
            self._check()
            if (fused := self._pace.frames()) is None:
                raise RunOverError
            if fused != self._fused:
                self._fused, advanced = fused, time.monotonic()
            elif time.monotonic() - advanced > LONGEST_STALL_S and not self._pace.is_held():
                raise RunOverError
            else:
                time.sleep(0.05)

    def _check_model(self) -> None:
        """A model that has been replaced may want other crops, and have other classes."""
        if time.monotonic() - self._model_read >= MODEL_CHECK_S:
            self._model_read = time.monotonic()
            with suppress(LowskyError):  # it is being copied, or the detector will say what is wrong
                if Manifest.load(self._bundle) != self._model:
                    raise RunOverError

    def _check(self) -> None:
        changed = self._lease.record.feed.version != self._record.feed.version
        if self._lease.lost or changed or self._gate is None or self._end.gate != self._gate:
            raise RunOverError
