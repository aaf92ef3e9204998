"""Chooses the sighting that shows an object best, and draws it."""

from bisect import bisect_right
from collections.abc import Sequence

import cv2

from lowsky.core.messages import Box, Pixels, Sighting

COLOUR = (40, 60, 255)  # BGR
QUALITY = 88
WHOLE_SIDE, CLOSE_SIDE = 1280, 480  # of a patrol's two pictures
CLOSE_SPAN = 2.5  # times the box's longer side
SAMPLE_SIDE, SAMPLE_SPAN, SAMPLE_QUALITY = 640, 4.0, 95  # the side is the most that is kept
DECODING_PENALTY = 8  # per second: an eighth of a second past a key frame halves a sighting's merit


def merit(sighting: Sighting, key_times: Sequence[float]) -> float:
    """Clarity is good, and so is lying just after a key frame, where little needs decoding."""
    lead_in = sighting.time - key_before(sighting.time, key_times)
    return sighting.clarity / (1 + DECODING_PENALTY * lead_in)


def key_before(time: float, key_times: Sequence[float]) -> float:
    place = bisect_right(key_times, time)
    return key_times[place - 1] if place else min(time, 0)


def draw_snapshot(picture: Pixels, box: Box) -> bytes:
    """A JPEG of the picture with the box, and a magnified inset in the corner farthest from it."""
    height, width = picture.shape[:2]
    x, y, box_width, box_height = (float(value) for value in box)
    centre_x, centre_y = x + box_width / 2, y + box_height / 2

    side = max(min(width, height) * 2 // 5, 1)
    span = min(max(round(2.5 * max(box_width, box_height)), 24), side // 2 + 1)
    span = min(max(span, round(1.1 * max(box_width, box_height))), width, height)
    left = min(max(round(centre_x - span / 2), 0), width - span)
    top = min(max(round(centre_y - span / 2), 0), height - span)

    canvas = picture.copy()
    thickness = max(min(width, height) // 400, 1)
    _outline(canvas, (x, y, box_width, box_height), thickness)
    if span < side:  # a target that is larger needs no magnifying
        inset = cv2.resize(
            picture[top : top + span, left : left + span], (side, side), interpolation=cv2.INTER_CUBIC
        )
        cv2.rectangle(inset, (0, 0), (side - 1, side - 1), COLOUR, 2 * thickness)
        inset_left = 0 if centre_x > width / 2 else width - side
        inset_top = 0 if centre_y > height / 2 else height - side
        canvas[inset_top : inset_top + side, inset_left : inset_left + side] = inset
    return _jpeg(canvas)


def draw_whole_and_close(picture: Pixels, box: Box, small: Pixels | None = None) -> tuple[bytes, bytes]:
    """JPEGs of all of the picture and of the object. `small` spares shrinking one picture for each box."""
    x, y, box_width, box_height = box
    left, top, span = _square_around(picture, box, CLOSE_SPAN)
    close = _resized(picture[top : top + span, left : left + span], CLOSE_SIDE / span)
    whole = shrunk(picture) if small is None else small.copy()
    return (
        _boxed(whole, box, whole.shape[1] / picture.shape[1], thickness=4),
        _boxed(close, (x - left, y - top, box_width, box_height), CLOSE_SIDE / span, thickness=2),
    )


def cut_sample(picture: Pixels, box: Box) -> tuple[bytes, Box]:
    """An unmarked JPEG of the object and its surroundings, and the part of the picture that it shows."""
    left, top, span = _square_around(picture, box, SAMPLE_SPAN)
    sample = _resized(picture[top : top + span, left : left + span], min(SAMPLE_SIDE / span, 1))
    return _jpeg(sample, SAMPLE_QUALITY), (left, top, span, span)


def shrunk(picture: Pixels) -> Pixels:
    return _resized(picture, min(WHOLE_SIDE / max(picture.shape[:2]), 1))


def _square_around(picture: Pixels, box: Box, sizes: float) -> tuple[int, int, int]:
    """Its left, top and side, within the picture."""
    height, width = picture.shape[:2]
    x, y, box_width, box_height = box
    span = min(max(round(sizes * max(box_width, box_height)), CLOSE_SIDE // 5), width, height)
    left = min(max(round(x + (box_width - span) / 2), 0), width - span)
    top = min(max(round(y + (box_height - span) / 2), 0), height - span)
    return left, top, span


def _resized(picture: Pixels, scale: float) -> Pixels:
    height, width = picture.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2:  # far quicker than one step by area
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR)


def _boxed(canvas: Pixels, box: Box, scale: float, thickness: int) -> bytes:
    x, y, width, height = (scale * float(value) for value in box)
    _outline(canvas, (x, y, width, height), thickness)
    return _jpeg(canvas)


def _outline(canvas: Pixels, box: Box, thickness: int) -> None:
    x, y, width, height = box
    margin = 2 + thickness  # the line must not hide a target of three pixels
    corner = (round(x) - margin, round(y) - margin)
    cv2.rectangle(canvas, corner, (round(x + width) + margin, round(y + height) + margin), COLOUR, thickness)


def _jpeg(canvas: Pixels, quality: int = QUALITY) -> bytes:
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
