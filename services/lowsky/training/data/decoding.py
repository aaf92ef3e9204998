"""Opens a data set's pictures and clips, as they are displayed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import ExifTags, Image, UnidentifiedImageError

from lowsky.core.errors import LowskyError, SourceError
from lowsky.core.messages import Pixels
from lowsky.training.data.samples import Sample
from lowsky.training.data.tree import PICTURE_SUFFIXES
from lowsky.video import display
from lowsky.video.opening import cause, open_video
from lowsky.video.sources import Source

THUMBNAIL_WH = (16, 16)
FORMATS = ("BMP", "JPEG", "PNG", "TIFF", "WEBP")
TURNED = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


@dataclass(frozen=True)
class Glance:
    """What a quick look at a file tells."""

    size_wh: tuple[int, int]
    thumbnail: Pixels
    frames: int | None = None  # None for a picture
    orientation: int = 1


def pictures(samples: Iterable[Sample]) -> Iterator[tuple[Sample, Pixels]]:
    """Each sample with its BGR pixels: file by file as they first appear, and a clip's frames in order."""
    by_file = defaultdict(list)
    for sample in samples:
        by_file[sample.path].append(sample)
    for path, wanted in by_file.items():
        if wanted[0].frame is None:
            picture = read_picture(path)
            yield from ((sample, picture) for sample in wanted)
        else:
            wanted.sort(key=lambda sample: sample.frame or 0)
            yield from zip(wanted, _frames(path, [sample.frame or 0 for sample in wanted]), strict=True)


def read_picture(path: Path) -> Pixels:
    content = np.fromfile(path, np.uint8)
    if not content.size or (picture := cv2.imdecode(content, cv2.IMREAD_COLOR)) is None:
        raise LowskyError(f"{path}: the picture can't be read")
    return picture


def glance(path: Path) -> Glance | str:
    """Or why the file can't be used."""
    try:
        return _glance_at_picture(path) if path.suffix.lower() in PICTURE_SUFFIXES else _glance_at_clip(path)
    except UnidentifiedImageError:
        return "not a picture, or damaged"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        return f"the picture can't be read ({error})"
    except SourceError as error:
        return str(error).removeprefix(f"{path}: ")


def _glance_at_picture(path: Path) -> Glance:
    with Image.open(path, formats=FORMATS) as image:
        width, height = image.size
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        if orientation in TURNED and image.format != "TIFF":  # Pillow gives a TIFF's size as displayed
            width, height = height, width
        image.draft("RGB", THUMBNAIL_WH)  # still reads the whole file, so one that is cut off shows
        deep = image.mode.startswith("I;16")
        rgb = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if deep else image
        small = rgb.convert("RGB").resize(THUMBNAIL_WH, Image.Resampling.BOX)
    return Glance((width, height), np.asarray(small)[..., ::-1], orientation=orientation)


def _glance_at_clip(path: Path) -> Glance:
    with _opened(path) as (container, stream):
        frames = sum(1 for packet in container.demux(stream) if packet.size and not packet.is_discard)
    [first] = _frames(path, [0])
    thumbnail = cv2.resize(first, THUMBNAIL_WH, interpolation=cv2.INTER_AREA)
    return Glance((first.shape[1], first.shape[0]), thumbnail, frames)


def _frames(path: Path, rising: list[int]) -> Iterator[Pixels]:
    with _opened(path) as (container, stream):
        decoded, reformatter, index = container.decode(stream), VideoReformatter(), -1
        for wanted in rising:
            while index < wanted:
                if (frame := next(decoded, None)) is None:
                    raise SourceError(f"{path}: damaged or cut off: only {index + 1} frames can be decoded")
                index += 1
                current = frame
            look = display.look_of(current, float(stream.sample_aspect_ratio or 1))
            yield display.bgr(current, look, reformatter)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    container, stream = open_video(Source(str(path), "file", (str(path.absolute()),)))
    try:
        with container:
            stream.cctx.thread_count = 1
            yield container, stream
    except av.FFmpegError as error:
        raise SourceError(f"{path}: damaged or unreadable ({cause(error)})") from None
