"""Writes a stretch of footage as an MP4 that browsers play."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from lowsky.archive.files import Stored, appearing, sum_up
from lowsky.core.footage import TICKS, Footage, Picture, Stretch, VideoPacket

BROWSER_CODECS = ("h264", "vp9", "av1")
BROWSER_PIXELS = ("yuv420p", "yuvj420p")
LONGEST_LEAD_IN = 30.0  # seconds from the key frame; beyond it, encoding afresh stores less
CLIP_RATE = 90_000  # ticks a second
USUAL_INTERVAL = 1 / 30  # how long a clip's only frame is shown
BT601 = 6  # FFmpeg's number for the colours that its conversion from BGR gives


@dataclass(frozen=True, slots=True)
class Clip:
    file: Stored
    start: float  # the source time of its first frame
    end: float
    size: tuple[int, int]


def write_clip(out: Path, path: str, footage: Footage, stretch: Stretch) -> Clip:
    options = {"movflags": "+faststart", "video_track_timescale": str(CLIP_RATE)}
    with (
        appearing(out / path) as temporary,
        av.open(f"file:{temporary}", "w", format="mp4", container_options=options) as container,
    ):
        if stretch.template is not None and _plays_as_it_is(footage, stretch, stretch.template):
            times = _copy(footage.packets(stretch.start, stretch.end), container, stretch, stretch.template)
        else:
            times = _encode(footage.pictures(stretch.start, stretch.end), container, stretch)
        if not times or max(times) < stretch.start:
            raise LookupError(f"no footage from {stretch.start:.1f} s to {stretch.end:.1f} s")
    start, last = min(times), max(times)
    interval = (last - start) / (len(times) - 1) if len(times) > 1 else USUAL_INTERVAL
    return Clip(sum_up(out, path), start, last + min(interval, 1), stretch.look.size)


def _plays_as_it_is(footage: Footage, stretch: Stretch, template: VideoStream) -> bool:
    return (
        template.cctx.codec.canonical_name in BROWSER_CODECS
        and stretch.look.pixel_format in BROWSER_PIXELS
        and not stretch.look.mirrored  # browsers agree on rotation, but not on mirrors
        and any(stretch.start - LONGEST_LEAD_IN <= key < stretch.end for key in footage.key_times())
        and not _starts_open(footage.packets(stretch.start, stretch.end))
    )


def _starts_open(packets: Iterable[VideoPacket]) -> bool:
    """Whether frames after the key frame are predicted from before it, which stops a browser."""
    times = [packet.pts or 0 for packet in islice(packets, 2)]
    return times != sorted(times)


def _copy(
    packets: Iterable[VideoPacket], container: OutputContainer, stretch: Stretch, template: VideoStream
) -> list[float]:
    stream = container.add_stream_from_template(template, opaque=True)
    look = stretch.look
    width, height = look.size[::-1] if look.transposed else look.size
    stream.cctx.width, stream.cctx.height = look.coded_size
    stream.cctx.sample_aspect_ratio = Fraction(width * stream.cctx.height, height * stream.cctx.width)

    times: list[float] = []
    # Sources' own decoding times are often missing or wrong. The display times, sorted and delayed
    # by the reordering, are always valid ones.
    turns: list[int] = []
    origin, dts, step = 0.0, 0, round(USUAL_INTERVAL * CLIP_RATE)
    for packet in packets:
        time = (packet.pts or 0) / TICKS
        if not times:
            origin = max(time, 0)  # before 0 lies footage that the file's editor trimmed away
            first = round((time - origin) * CLIP_RATE)
            turns = [first - step * count for count in range(stretch.reorder_depth, 0, -1)]
            dts = first - step * (stretch.reorder_depth + 1)
        pts = round((time - origin) * CLIP_RATE)
        step = max(heapq.heappushpop(turns, pts) - dts, 1)
        dts += step
        copy = av.Packet(bytes(packet))
        copy.pts, copy.dts, copy.duration = max(pts, dts), dts, min(step, CLIP_RATE)
        copy.time_base, copy.is_keyframe, copy.stream = Fraction(1, CLIP_RATE), packet.is_keyframe, stream
        container.mux_one(copy)
        times.append(max(time, origin))
    return times


def _encode(pictures: Iterable[Picture], container: OutputContainer, stretch: Stretch) -> list[float]:
    unit = Fraction(1, CLIP_RATE)
    options = {"preset": "ultrafast", "crf": "22", "g": "60"}
    stream = container.add_stream("libx264", 30, options, time_base=unit)
    width, height = (side + side % 2 for side in stretch.look.size)  # yuv420p needs even sides
    stream.cctx.width, stream.cctx.height = width, height
    stream.cctx.thread_count, stream.cctx.colorspace = 1, BT601

    reformatter = VideoReformatter()
    times: list[float] = []
    pts = -1
    for picture in pictures:
        times.append(picture.time)
        pixels = picture.bgr()
        if pixels.shape[:2] != (height, width):
            pixels = cv2.resize(pixels, (width, height))
        frame = reformatter.reformat(av.VideoFrame.from_ndarray(pixels, "bgr24"), format="yuv420p", threads=1)
        pts = max(round((picture.time - times[0]) * CLIP_RATE), pts + 1)
        frame.pts, frame.time_base = pts, unit
        container.mux(stream.encode(frame))
    if times:
        container.mux(stream.encode())
    return times
