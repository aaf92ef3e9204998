"""Gives a decoded frame as it is displayed: upright, and with square pixels."""

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from lowsky.core.footage import Look
from lowsky.core.messages import Pixels

# Formats whose first plane is 8-bit luma.
PLAIN = frozenset(
    {"gray", "nv12", "nv16", "nv21", "yuva420p"}
    | {f"{family}{chroma}p" for family in ("yuv", "yuvj") for chroma in (410, 411, 420, 422, 440, 444)}
)


def look_of(frame: VideoFrame, pixel_aspect: float) -> Look:
    # Stretching and never shrinking keeps the smallest targets, and is what browsers do.
    width = round(frame.width * max(pixel_aspect, 1))
    height = round(frame.height / min(pixel_aspect, 1))
    a, b, c, d = 1, 0, 0, 1
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    coded = (frame.width, frame.height)
    if abs(b) > abs(a):  # the matrix shows (x, y) at (ax + cy, bx + dy)
        return Look(coded, (height, width), frame.format.name, True, c < 0, b < 0)
    return Look(coded, (width, height), frame.format.name, False, a < 0, d < 0)


def luma(frame: VideoFrame, look: Look, reformatter: VideoReformatter) -> Pixels:
    if look.pixel_format not in PLAIN:
        frame = reformatter.reformat(frame, format="yuv420p", threads=1)
    plane = frame.planes[0]
    view: Pixels = np.ndarray(
        (plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1)
    )
    view.flags.writeable = False  # the decoder predicts later frames from these very bytes
    return _as_displayed(view, look)


def bgr(frame: VideoFrame, look: Look, reformatter: VideoReformatter) -> Pixels:
    return _as_displayed(reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray(), look)


def _as_displayed(pixels: Pixels, look: Look) -> Pixels:
    if look.transposed:
        pixels = cv2.transpose(pixels)
    if look.flipped_x or look.flipped_y:
        pixels = cv2.flip(pixels, -1 if look.flipped_x and look.flipped_y else int(look.flipped_x))
    if (pixels.shape[1], pixels.shape[0]) != look.size:
        pixels = cv2.resize(pixels, look.size, interpolation=cv2.INTER_LINEAR)
    return pixels
