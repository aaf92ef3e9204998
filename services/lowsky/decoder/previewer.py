"""Makes one live feed's previews, while someone is looking."""

import math
import time

import cv2

from lowsky.bus.previews import Previews
from lowsky.core.messages import Frame
from lowsky.v1.bus_pb2 import Stamp

INTERVAL_S = 0.25
LONGEST_SIDE = 960
QUALITY = 75


class Previewer:
    def __init__(self, previews: Previews, uid: str) -> None:
        self.is_wanted = False
        self._previews, self._uid = previews, uid
        self._made = -math.inf

    def offer(self, frame: Frame, stamp: Stamp) -> None:
        """If it takes the frame, it marks the stamp, so that fusion adds the boxes."""
        if not self.is_wanted or time.monotonic() - self._made < INTERVAL_S:
            return
        self._made = time.monotonic()
        pixels = frame.bgr() if frame.bgr else frame.luma
        if (scale := LONGEST_SIDE / max(stamp.width, stamp.height)) < 1:
            size = math.ceil(stamp.width * scale), math.ceil(stamp.height * scale)
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
        self._previews.put_picture(self._uid, stamp, jpeg.tobytes())
        stamp.previewed = True
