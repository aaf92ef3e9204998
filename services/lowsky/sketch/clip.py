"""Writes a scene as H.264 video, with its labels beside it."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from lowsky.core.messages import Pixels
from lowsky.sketch.scene import Label, Scene


@dataclass(frozen=True)
class Encoding:
    crf: int = 20
    preset: str = "superfast"
    key_interval: int = 60  # frames
    b_frames: int = 0
    max_bits_per_s: int = 0  # 0 for no limit


def write_clip(
    path: Path, scene: Scene, seconds: float, fps: int = 30, encoding: Encoding | None = None
) -> None:
    write_frames(path, (scene.draw(index / fps) for index in range(round(seconds * fps))), fps, encoding)


def write_frames(
    path: Path, frames: Iterable[tuple[Pixels, list[Label]]], fps: int, encoding: Encoding | None = None
) -> None:
    """Writes the video, and a CSV of `frame,label,x,y,w,h` under the same name. Sides must be even."""
    encoding = encoding or Encoding()
    options = {
        "crf": str(encoding.crf),
        "preset": encoding.preset,
        "g": str(encoding.key_interval),
        "bf": str(encoding.b_frames),
        "maxrate": str(encoding.max_bits_per_s),
        "bufsize": str(encoding.max_bits_per_s),
        "threads": "1",  # x264's output depends on its number of threads
    }
    with av.open(str(path), "w") as video, path.with_suffix(".csv").open("w", newline="") as table:
        stream = video.add_stream("libx264", rate=fps, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.pix_fmt = "yuv420p"
        rows = csv.writer(table, lineterminator="\n")
        rows.writerow(["frame", "label", "x", "y", "w", "h"])
        for index, (picture, labels) in enumerate(frames):
            if index == 0:
                stream.cctx.height, stream.cctx.width = picture.shape[:2]
            rows.writerows([index, name, *(f"{value:.1f}" for value in box)] for name, box in labels)
            video.mux(stream.encode(av.VideoFrame.from_numpy_buffer(_planes(picture), format="yuv420p")))
        video.mux(stream.encode())


def _planes(picture: Pixels) -> Pixels:
    if picture.ndim == 3:
        return cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
    height, width = picture.shape
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    planes[:height] = cv2.convertScaleAbs(picture, alpha=219 / 255, beta=16)
    return planes
