import csv
from collections import Counter

import av
import numpy as np

from lowsky.core.bundle import SHIPPED
from lowsky.embedded.finder import Finder
from tests.scenes import countryside, holds


def test_pictures_with_nothing_in_them():
    finder = Finder(SHIPPED)
    for luma in (countryside(), np.zeros((1, 1)), np.zeros((33, 4000))):
        assert finder.find(np.dstack([luma] * 3).astype(np.uint8)) == []


def test_the_first_frames_of_clips_that_training_never_saw(shared):
    finder, tally = Finder(SHIPPED), Counter()
    for clip in sorted((shared / "data/sky-video/val").glob("*.mp4")):
        with av.open(clip) as video:
            bgr = next(video.decode(video=0)).to_ndarray(format="bgr24")
        seen = finder.find(bgr)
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
    assert tally["found"] >= 0.5 * tally["objects"]
    assert tally["other_boxes"] <= 0.25 * tally["pictures"]
