"""Chooses the sighting that shows an object best, and draws it."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import cv2

from lowsky.core.messages import Box, Pixels, Sighting

COLOUR = (40, 60, 255)  # BGR
QUALITY = 88
DECODING_PENALTY = 8  # per second: an eighth of a second past a key frame halves a sighting's merit


def merit(sighting: Sighting, key_times: Sequence[float]) -> float:
    """Sure and large is good, and so is lying just after a key frame, where little needs decoding."""
    _, _, width, height = sighting.box
    lead_in = sighting.time - key_before(sighting.time, key_times)
    return (sighting.score + 0.01) * math.sqrt(max(width * height, 1)) / (1 + DECODING_PENALTY * lead_in)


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
    margin = 2 + thickness  # the line must not hide a target of three pixels
    corner = (round(x) - margin, round(y) - margin)
    cv2.rectangle(
        canvas, corner, (round(x + box_width) + margin, round(y + box_height) + margin), COLOUR, thickness
    )
    if span < side:  # a target that is larger needs no magnifying
        inset = cv2.resize(
            picture[top : top + span, left : left + span], (side, side), interpolation=cv2.INTER_CUBIC
        )
        cv2.rectangle(inset, (0, 0), (side - 1, side - 1), COLOUR, 2 * thickness)
        inset_left = 0 if centre_x > width / 2 else width - side
        inset_top = 0 if centre_y > height / 2 else height - side
        canvas[inset_top : inset_top + side, inset_left : inset_left + side] = inset
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
