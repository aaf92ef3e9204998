"""Fetches an upload's video and telemetry into a scratch folder, under names of our own."""

from dataclasses import replace
from pathlib import Path

from lowsky.core.camera_settings import CameraSettings
from lowsky.store.uploads import StoredUpload
from lowsky.telemetry.finding import SUFFIXES
from lowsky.video.networks import Networks
from lowsky.video.sources import Source, client_file


def fetch_video(
    upload: StoredUpload, name: str, folder: Path, networks: Networks, camera: CameraSettings
) -> tuple[Source, CameraSettings]:
    """What a `Decoder` needs to read it."""
    contents = upload.contents
    upload.download(contents.video, folder / "video")
    source = client_file(name, folder / "video", networks)
    if not contents.HasField("telemetry"):
        return source, camera
    suffix = next((each for each in SUFFIXES if contents.telemetry.name.lower().endswith(each)), "")
    upload.download(contents.telemetry, telemetry := folder / f"telemetry{suffix}")
    if contents.telemetry_optional:
        return replace(source, beside=(telemetry,)), camera
    return source, replace(camera, telemetry=str(telemetry))
