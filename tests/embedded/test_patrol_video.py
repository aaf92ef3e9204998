"""A patrol's video through the stages, as the ground goes by."""

import cv2
import numpy as np
import pytest

from lowsky.core.messages import Frame
from lowsky.core.settings import Settings
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from tests import painted
from tests.telemetry import photos


@pytest.mark.parametrize("speed_xy", [(0, 9), (13, 0), (22, 5)])
def test_without_telemetry_a_thing_is_one_event_and_only_looks_are_converted(tmp_path, speed_xy):
    ground = cv2.cvtColor(photos._ground(), cv2.COLOR_GRAY2BGR)
    x, y = np.add((150, 70), np.multiply(speed_xy, 20)).tolist()
    cv2.rectangle(ground, (x, y, 24, 24), painted.PAINT["drone"], cv2.FILLED)
    detector = Detector(painted.write_bundle(tmp_path, ground_mm=125))
    analysis, updates, converted = Analysis("video", Settings(profile="patrol"), detector, False), [], []
    for index in range(40):
        left, top = np.multiply(speed_xy, index)
        bgr = ground[top : top + 180, left : left + 320]
        frame = Frame(index, index / 10, bgr[..., 1], bgr=lambda n=index, bgr=bgr: converted.append(n) or bgr)
        updates += analysis.process(frame)
    updates += analysis.finish()
    assert [look.frame for look in analysis.take_looks()] == converted and len(converted) <= 10
    assert sum(len(update.sightings) for update in updates) >= 2
    assert [event.label for update in updates for event in update.closed] == ["drone"]
