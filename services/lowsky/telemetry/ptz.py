"""Follows where a pan-tilt-zoom camera points."""

import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

from lowsky.core.camera_settings import STATED_ANGLE_ERROR, CameraSettings, OnvifSettings
from lowsky.core.logs import logger
from lowsky.core.pose import Lens, Pose
from lowsky.telemetry.log import TelemetryError, turn
from lowsky.telemetry.onvif import GENERIC, OnvifCamera, Status
from lowsky.telemetry.soap import LoginError, Soap
from lowsky.telemetry.track import magnified
from lowsky.video.networks import Networks, RefusedError, Target
from lowsky.video.sources import Source

POLL_S = 0.2
RETRY_S = 2.0
RETRY_LOGIN_S = 60.0  # cameras lock an account that keeps failing
STALE_S = 1.5
TIMING_ERROR_S = 0.5  # between a status and the picture that shows it
UNKNOWN_RATE = 60.0  # degrees a second, for a move that has only just begun
AIMS_KEPT = 400  # more than a minute, the longest camera.delay_s
ZOOMED_LENS_ERROR = 0.05


@dataclass(frozen=True, slots=True)
class Aim:
    time: float  # by the monotonic clock
    yaw: float
    pitch: float
    lens: Lens | None
    moving: bool
    notes: tuple[str, ...] = ()


class Ptz(threading.Thread):
    def __init__(self, source: Source, camera: CameraSettings) -> None:
        super().__init__(name="onvif", daemon=True)
        self._source = source
        self._camera = camera
        self._onvif = camera.onvif or OnvifSettings()
        self._aims: deque[Aim] = deque(maxlen=AIMS_KEPT)  # newest first
        self._problem: str | None = "the camera hasn't answered yet"
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def close(self) -> None:
        self._closing.set()
        self.join(1)

    def at(self, taken: float) -> Pose:
        """The pose of a frame taken at this time, by the monotonic clock."""
        with self._lock:
            return pose_at(taken, self._aims, self._problem, self._camera.angle_error or STATED_ANGLE_ERROR)

    def run(self) -> None:
        # An address has two readings when its password may or may not be percent-encoded.
        addresses = cycle(enumerate(self._source.addresses, 1))
        number, address = next(addresses)
        while not self._closing.is_set():
            try:
                self._follow(address)
            except (TelemetryError, RefusedError) as error:
                pause = RETRY_S
                if isinstance(error, LoginError) and self._problem:  # else its clock may have been set
                    pause = RETRY_LOGIN_S if number == len(self._source.addresses) else 0
                    number, address = next(addresses)
                if pause and str(error) != self._problem:
                    self._problem = str(error)
                    logger().warning("no pan and tilt", source=self._source.name, reason=self._problem)
                self._closing.wait(pause)

    def _follow(self, address: str) -> None:
        if self._source.kind != "stream":
            raise TelemetryError("the source is not a network camera")
        scheme = "https" if self._onvif.tls else "http"
        target = replace(Target.parse(address), scheme=scheme, port=self._onvif.port)
        camera = OnvifCamera(Soap(target, self._source.networks or Networks()), self._onvif.profile)
        while not self._closing.is_set():
            asked = time.monotonic()
            status = camera.status()
            aim = aim_of(status, self._camera, (asked + time.monotonic()) / 2)
            with self._lock:
                self._aims.appendleft(aim)
                self._problem = None
            self._closing.wait(POLL_S)


def aim_of(status: Status, camera: CameraSettings, when: float) -> Aim:
    onvif = camera.onvif or OnvifSettings()
    if camera.yaw is None:
        raise TelemetryError("camera.yaw must say where the camera points at a pan of 0°")
    pan, tilt = status.pan, status.tilt
    if status.space == GENERIC:
        if not (onvif.pan_range and onvif.tilt_range):
            raise TelemetryError("the camera reports no degrees; give camera.onvif.pan_range and tilt_range")
        if max(abs(pan), abs(tilt)) > 1.001:
            raise TelemetryError("the camera's position lies outside the range that it declares")
        pan, tilt = _degrees(pan, *onvif.pan_range), _degrees(tilt, *onvif.tilt_range)
    elif not status.space.startswith("SphericalPositionSpace"):
        raise TelemetryError("the camera reports its position in neither the generic space nor degrees")
    yaw = camera.yaw + (-pan if onvif.reverse_pan else pan)
    pitch = turn(0, (camera.pitch or 0) + (-tilt if onvif.reverse_tilt else tilt))
    if abs(pitch) > 90:  # over the top, where cameras turn the picture upright again
        yaw, pitch = yaw + 180, turn(pitch, 180)
    try:
        return Aim(when, yaw % 360, pitch, _lens(status, camera.lens, onvif), status.moving)
    except TelemetryError as error:
        return Aim(when, yaw % 360, pitch, None, status.moving, (f"ONVIF: {error}",))


def pose_at(taken: float, aims: deque[Aim], problem: str | None, error: float) -> Pose:
    """`aims` has the newest first. The errors take in all that the camera did around that time."""
    before, after, near = None, None, []
    for aim in aims:
        if aim.time < taken - STALE_S:
            break
        if taken < aim.time <= taken + STALE_S:
            after = aim
        if aim.time <= taken and before is None:
            before = aim
        if aim is before or abs(aim.time - taken) <= TIMING_ERROR_S:
            near.append(aim)
    if before is None or (problem and after is None):
        return Pose(notes=(f"ONVIF: {problem or 'the camera gave no pan and tilt for this moment'}",))
    yaw, pitch, unseen = before.yaw, before.pitch, 0.0
    if after:
        share = (taken - before.time) / (after.time - before.time)
        yaw, pitch = yaw + share * turn(yaw, after.yaw), pitch + share * (after.pitch - pitch)
        near.append(after)
    elif (rate := max(map(_rate, pairwise(near)), default=0)) or before.moving:
        unseen = (rate or UNKNOWN_RATE) * (taken - before.time + TIMING_ERROR_S)
    lens = before.lens
    if lens and (zooming := max(abs(aim.lens.fx / lens.fx - 1) for aim in near if aim.lens)):
        lens = replace(lens, error=lens.error + zooming)
    return Pose(
        yaw=yaw % 360,
        pitch=pitch,
        lens=lens,
        yaw_error=min(error + unseen + max(abs(turn(yaw, aim.yaw)) for aim in near), 180),
        tilt_error=min(error + unseen + max(abs(aim.pitch - pitch) for aim in near), 90),
        notes=before.notes,
    )


def _rate(pair: tuple[Aim, Aim]) -> float:
    newer, older = pair
    moved = max(abs(turn(older.yaw, newer.yaw)), abs(newer.pitch - older.pitch))
    return moved / max(newer.time - older.time, POLL_S)


def _degrees(position: float, at_lowest: float, at_highest: float) -> float:
    return at_lowest + (position + 1) / 2 * (at_highest - at_lowest)


def _lens(status: Status, widest: Lens | None, onvif: OnvifSettings) -> Lens | None:
    if not (widest and status.zoom):
        return widest
    if status.zoom_space == GENERIC and 0 < status.zoom <= 1.001:
        if not onvif.max_zoom:
            raise TelemetryError("the camera has zoomed in; give camera.onvif.max_zoom")
        # The standard leaves open whether the scale is even in focal length or in its logarithm.
        factor = 1 + status.zoom * (onvif.max_zoom - 1)
        doubt = abs(1 - onvif.max_zoom**status.zoom / factor)
    elif status.zoom_space == "PositionSpaceMillimeter" and status.zoom > 0:
        if not onvif.widest_focal_mm:
            raise TelemetryError(
                "the camera reports its zoom in millimetres; give camera.onvif.widest_focal_mm"
            )
        factor, doubt = status.zoom / onvif.widest_focal_mm, 0
    else:
        raise TelemetryError("the camera reports its zoom in neither the generic space nor millimetres")
    if abs(factor - 1) < 0.01:
        return widest
    error = max(widest.error, ZOOMED_LENS_ERROR) + doubt
    return replace(magnified(widest, factor), cx=widest.cx, cy=widest.cy, distortion=(), error=error)
