"""Gives a live stream's frames their UTC and their pose."""

import errno
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.errors import SourceError
from lowsky.core.footage import TICKS, VideoPacket
from lowsky.core.pose import Pose
from lowsky.telemetry.capture import CaptureClock
from lowsky.telemetry.inside import KlvTap
from lowsky.telemetry.log import Log, Reading, position_problem
from lowsky.telemetry.track import Track
from lowsky.video.clock import timed_packets
from lowsky.video.opening import SILENCE, klv_streams
from lowsky.video.sources import Source

if TYPE_CHECKING:
    from lowsky.telemetry.ptz import Ptz

CONNECTIONS_KEPT = 8  # frames of earlier ones may still wait to be decoded
LEAST_STEP_S = 0.001


class Live:
    """One thread reads `packets` while another asks `at`."""

    def __init__(self, source: Source, camera: CameraSettings) -> None:
        if camera.telemetry:
            raise SourceError(f"{source.name}: camera.telemetry: is for recordings, and this source is live")
        self._delay_s = camera.delay_s
        self._clocks: deque[tuple[float, CaptureClock]] = deque(maxlen=CONNECTIONS_KEPT)  # newest first
        self._taken = -math.inf
        self._track: Track | None = None
        self._lock = threading.Lock()
        self._alone_since: float | None = None  # when KLV began to come without video
        self._ptz: Ptz | None = None
        if camera.onvif:
            from lowsky.telemetry import ptz  # HTTP, TLS and XML are slow to load

            self._ptz = ptz.Ptz(source, camera)
            self._ptz.start()

    def close(self) -> None:
        if self._ptz:
            self._ptz.close()

    def packets(self, container: InputContainer, stream: VideoStream, start: float) -> Iterator[VideoPacket]:
        """The video packets of one connection, whose first gets the time `start`."""
        clock, tap = CaptureClock(), KlvTap(self._keep, Counter())
        self._alone_since = None
        if klv_streams(container):
            self._track = self._track or Track(Log())

        def take_klv(packet: Any, when: float, is_exact: bool) -> None:
            self._check_for_video()
            tap.take(packet, when, is_exact)

        for number, packet in enumerate(timed_packets(container, stream, start, take_klv)):
            self._alone_since = None
            clock.hear((packet.pts or 0) / TICKS, time.monotonic())
            if not number:
                with self._lock:
                    self._clocks.appendleft((start, clock))
            yield packet

    def at(self, when: float) -> tuple[float, Pose | None]:
        with self._lock:
            clock = next((clock for start, clock in self._clocks if start <= when), self._clocks[-1][1])
            pose = self._track.at(when)[1] if self._track else None
        self._taken = max(when + clock.offset - self._delay_s, self._taken + LEAST_STEP_S)
        utc = self._taken + time.time() - time.monotonic()
        return utc, self._ptz.at(self._taken) if self._ptz else pose

    def _keep(self, reading: Reading) -> None:
        with self._lock:
            if self._track and not position_problem(reading):
                self._track.add(reading)

    def _check_for_video(self) -> None:
        """Telemetry alone would keep a frozen camera looking alive."""
        self._alone_since = self._alone_since or time.monotonic()
        if time.monotonic() - self._alone_since > 2 * SILENCE:
            raise av.error.TimeoutError(errno.ETIMEDOUT, "timed out")
