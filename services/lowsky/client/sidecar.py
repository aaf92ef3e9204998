"""Picks the telemetry file beside a video that `lowsky detect` would use."""

from pathlib import Path


def telemetry_beside(video: Path) -> Path | None:
    """Failing a good one, a bad one, so that the events can say what is wrong with it."""
    from lowsky.telemetry.files import ForeignFileError, read_log  # these load FFmpeg
    from lowsky.telemetry.finding import files_beside
    from lowsky.telemetry.log import TelemetryError

    faulty = []
    for path in files_beside(video):
        try:
            read_log(path)
        except ForeignFileError:  # labels and other tables are often named after their video
            continue
        except TelemetryError:
            faulty.append(path)
        else:
            return path
    return next((path for path in faulty if path.is_file() and path.stat().st_size), None)
