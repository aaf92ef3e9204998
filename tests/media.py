"""Writes small videos for tests."""

import subprocess
from fractions import Fraction

import av
import numpy as np

RATE = 30


def dot_box(index, size=(320, 240)):
    """Where `dot_frames` draws its dot in a frame: x, y, width, height."""
    return (20 + 2 * index % (size[0] - 48), size[1] // 4, 8, 8)


def dot_frames(count, size=(320, 240)):
    """BGR frames of a dark dot that crosses a blue sky."""
    for index in range(count):
        frame = np.full((size[1], size[0], 3), (230, 180, 140), np.uint8)
        x, y, width, height = dot_box(index, size)
        frame[y : y + height, x : x + width] = 20
        yield frame


def write_video(
    path,
    frames,
    *,
    rate=RATE,
    codec="libx264",
    pixel_format="yuv420p",
    gop=30,
    b_frames=0,
    times=None,
    rotation=0,
    mirror=False,
    pixel_aspect=None,
    options=None,
    container_options=None,
):
    """Encode BGR or grey frames. `times` are in seconds; `rotation` is counter-clockwise, in degrees."""
    settings = {"g": str(gop), "bf": str(b_frames)}
    if codec == "libx264":
        settings |= {"preset": "veryfast", "crf": "18", "sc_threshold": "0", "b_strategy": "0"}
    if codec == "libx265":
        settings |= {"preset": "ultrafast", "x265-params": "log-level=none:pools=1"}
    unit = 1 / Fraction(rate) if times is None else Fraction(1, 1000)
    with av.open(f"file:{path}", "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate, settings | (options or {}), time_base=unit)
        stream.cctx.pix_fmt = pixel_format
        stream.cctx.thread_count = 1
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        if pixel_aspect:
            stream.cctx.sample_aspect_ratio = pixel_aspect
        for index, pixels in enumerate(frames):
            if index == 0:
                stream.cctx.height, stream.cctx.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24" if pixels.ndim == 3 else "gray")
            frame.pts = index if times is None else round(times[index] / unit)
            frame.time_base = unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_dot_video(path, count=30, size=(320, 240), **settings):
    return write_video(path, dot_frames(count, size), **settings)


def cut_short(path, share=0.5):
    """Keep only the start of a file, as an interrupted copy does."""
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path


def ffmpeg(*arguments):
    return subprocess.run(
        ["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True, capture_output=True
    ).stdout
