import csv
from collections import Counter

import av
import numpy as np

from lowsky.detector.detector import Detector
from lowsky.embedded.still import find_in_still
from tests.scenes import countryside, holds


def test_pictures_with_nothing_in_them():
    detector = Detector()
    for luma in (countryside(), np.zeros((1, 1)), np.zeros((33, 4000))):
        assert find_in_still(luma.astype(np.uint8), detector.manifest, detector.answer) == []


def test_the_first_frames_of_clips_that_training_never_saw(shared):
    detector, tally = Detector(), Counter()
    for clip in sorted((shared / "data/sky-video/val").glob("*.mp4")):
        with av.open(clip) as video:
            luma = next(video.decode(video=0)).to_ndarray(format="gray")
        seen = find_in_still(luma, detector.manifest, detector.answer)
        for truth in csv.DictReader(clip.with_suffix(".csv").read_text().splitlines()):
            if truth["frame"] != "0":
                continue
            box = [float(truth[key]) for key in "xywh"]
            hits = [s for s in seen if holds(box, (s.box[0] + s.box[2] / 2, s.box[1] + s.box[3] / 2))]
            tally["objects"] += 1
            if hits:
                seen.remove(hits[0])
                tally.update(found=1, named=int(hits[0].label == truth["label"]))
        tally.update(pictures=1, other_boxes=len(seen))
    print(dict(tally))
    assert tally["found"] >= 0.35 * tally["objects"]
    assert tally["other_boxes"] <= 0.25 * tally["pictures"]
