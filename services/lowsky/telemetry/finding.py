"""Finds a recording's telemetry. For one that has none, no reader is even loaded."""

import os
from collections.abc import Callable
from pathlib import Path

from av.container import InputContainer

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.pose import Pose
from lowsky.video.opening import klv_streams
from lowsky.video.sources import Source

# From a frame's time and displayed size to its UTC and pose.
type Stamper = Callable[[float, tuple[int, int]], tuple[float | None, Pose | None]]

SUFFIXES = (".srt", ".klv", ".csv")  # in order of preference


def stamper_for(source: Source, container: InputContainer, camera: CameraSettings) -> Stamper | None:
    """Raises SourceError if the file that `camera` names can't be used."""
    is_local = source.kind == "file" and source.networks is None
    beside = (
        files_beside(Path(source.addresses[0])) if is_local and not camera.telemetry else [*source.beside]
    )
    inside = bool(container.streams.subtitles or klv_streams(container))
    stamper = None
    if camera.telemetry or beside or inside:
        from lowsky.telemetry.recording import Recording

        stamper = Recording(source, container, camera).stamper(beside, inside)
    if camera.onvif and not stamper:
        unaimed = Pose(notes=("a recording doesn't say where an ONVIF camera pointed",))
        stamper = lambda *_: (None, unaimed)  # noqa: E731
    if not camera.start:
        return stamper
    start = camera.start.timestamp()
    return lambda time, size_wh: (start + time, stamper(time, size_wh)[1] if stamper else None)


def files_beside(video: Path) -> list[Path]:
    """Those with the video's name, in any letter case."""
    wanted = [video.stem.lower() + suffix for suffix in SUFFIXES]
    try:
        names = [name for name in os.listdir(video.parent) if name.lower() in wanted]  # noqa: PTH208 (quicker)
    except OSError:
        return []
    names.sort(key=lambda name: (wanted.index(name.lower()), not name.startswith(video.stem), name))
    return [video.parent / name for name in names]
