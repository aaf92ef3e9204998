"""Matches a recording to its telemetry."""

import math
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.errors import SourceError
from lowsky.core.pose import Pose
from lowsky.telemetry.files import ForeignFileError, read_log
from lowsky.telemetry.finding import Stamper
from lowsky.telemetry.inside import read_inside
from lowsky.telemetry.log import Log, TelemetryError
from lowsky.telemetry.motion import refine
from lowsky.telemetry.track import LONGEST_HOLD_S, Track
from lowsky.video.opening import open_video
from lowsky.video.sources import Source

LENGTH_SLACK_S = 2.0  # between a video's length and its span in a flight log
SPANS_SHOWN = 8
UPRIGHT = "a logged focal length doesn't hold for an upright picture; state the lens"
UNNAMED_HEIGHT = "the telemetry doesn't say what its altitude is above; state it in camera.telemetry_altitude"


class Recording:
    def __init__(self, source: Source, container: InputContainer, camera: CameraSettings) -> None:
        self._source = source
        self._camera = camera
        self._seconds = (container.duration or math.nan) / av.time_base

    def stamper(self, beside: list[Path], inside: bool) -> Stamper | None:
        """Telemetry that was only found, and can't be used, costs nothing but the pose."""
        if self._camera.telemetry:
            path = Path(self._camera.telemetry)
            try:
                return self._matched(read_log(path), is_separate=True)
            except TelemetryError as error:
                name = path if self._source.networks is None else path.name
                raise SourceError(f"{self._source.name}: camera.telemetry: {name}: {error}") from None
        reasons = []
        for path in beside:
            try:
                return self._matched(read_log(path), is_separate=True)
            except TelemetryError as error:
                # Labels and other tables are often named after their video.
                if not (isinstance(error, ForeignFileError) and path.suffix.lower() == ".csv"):
                    reasons.append(f"{path.name}: {error}")
        if inside:
            try:
                container, video = open_video(self._source)
                with container:
                    return self._matched(read_inside(container, video), is_separate=False)
            except (TelemetryError, SourceError) as error:
                reasons.append(f"the video: {error}")
        unknown = Pose(notes=tuple(reasons))
        return (lambda *_: (None, unknown)) if reasons else None

    def _matched(self, log: Log, is_separate: bool) -> Stamper:
        table, camera = log.table, self._camera
        first, last = table["time"][[0, -1]]
        start = self._start_in(log, is_separate)
        if start > last + LONGEST_HOLD_S or start + self._seconds < first - LONGEST_HOLD_S:
            raise TelemetryError(
                f"covers {first:.1f} s to {last:.1f} s, but the video starts at {start:.1f} s"
            )
        table["time"] -= start
        refine(log)
        if not np.isnan(table["unnamed_height_m"]).all():
            if camera.telemetry_altitude:
                table[f"{camera.telemetry_altitude}_m"] = table["unnamed_height_m"]
            else:
                log.notes += (UNNAMED_HEIGHT,)
        # What the user states is better than a logged focal length, unless the lens zooms.
        focals = table["focal"][table["focal"] > 0]
        zooms = len(focals) > 0 and focals.max() > 1.01 * focals.min()
        stated = None if zooms else camera.lens
        track = Track(log, stated)

        def stamp(time: float, size_wh: tuple[int, int]) -> tuple[float | None, Pose]:
            utc, pose = track.at(time)
            if size_wh[0] < size_wh[1] and pose.lens and not stated:  # turned or cropped, and it doesn't say
                pose = replace(pose, lens=None, notes=(*pose.notes, UPRIGHT))
            return utc, pose

        return stamp

    def _start_in(self, log: Log, is_separate: bool) -> float:
        """The log's time at the video's first frame."""
        if self._camera.telemetry_offset_s is not None:
            return self._camera.telemetry_offset_s
        time, utc = log.values[:2]
        if is_separate and self._camera.start and not math.isnan(utc):
            return time + self._camera.start.timestamp() - utc
        if log.recordings is None:
            return 0.0
        fitting = [
            start for start, end in log.recordings if abs(end - start - self._seconds) <= LENGTH_SLACK_S
        ]
        if len(fitting) != 1:
            raise TelemetryError(
                f"{len(fitting) or 'none'} of its recordings last the video's {self._seconds:.1f} s: "
                f"{describe_spans(log.recordings)}. Give camera.telemetry_offset_s"
                + ("" if math.isnan(utc) else " or camera.start")
            )
        return fitting[0]


def describe_spans(spans: list[tuple[float, float]]) -> str:
    shown = ", ".join(f"{end - start:.1f} s from {start:.1f}" for start, end in spans[:SPANS_SHOWN])
    return f"the camera ran for {shown}{', ...' * (len(spans) > SPANS_SHOWN)}" if spans else "it marks none"
