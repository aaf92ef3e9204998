import json

import numpy as np
import pytest

from tests.fuzzing import assert_read_or_refused
from tests.media import write_dot_video
from tests.training.data.sets import YOLO_BOX, coco, read_dataset, voc, write

TURNED = "<attributes><attribute><name>rotation</name><value>30</value></attribute></attributes>"
YOLO = {"images/train/a.jpg": None, "labels/train/a.txt": f"0 {YOLO_BOX}"}
SETS = {
    "labels/train/a.txt": (f"0 {YOLO_BOX}\n1 0.1 0.1 0.5 0.1 0.5 0.6\n", YOLO),
    "data.yaml": ("path: .\ntrain: [images/train]\nnc: 2\nnames:\n  0: drone\n  1: bird\n", YOLO),
    "train.txt": ("data/images/train/a.jpg\n", YOLO),
    "a.txt": ("gsd:0.5\n10 20 40 20 40 30 10 30 small-vehicle 0\n", {"a.jpg": None}),
    "a.xml": (voc(extra=TURNED), {"a.jpg": None}),
    "coco.json": (json.dumps(coco(iscrowd=0, attributes={"rotation": 30})), {"a.jpg": None}),
}


def assert_boxes_are_inside(folder):
    for sample in read_dataset(folder).samples:
        corners, sizes = np.hsplit(sample.boxes_xywh, 2)
        assert (
            (corners >= 0).all() and (sizes > 0).all() and (corners + sizes < np.add(sample.size_wh, 1)).all()
        )


@pytest.mark.parametrize("name", SETS)
def test_damaged_labels_lie_in_their_picture_or_are_refused(tmp_path, name):
    sound, others = SETS[name]
    write(tmp_path, others)
    assert_read_or_refused(lambda _: assert_boxes_are_inside(tmp_path), tmp_path / name, sound, 100)


@pytest.mark.parametrize("name", ["a.csv", "clips.csv"])
def test_damaged_tables_of_clips(tmp_path, name):
    tables = {
        "a.csv": "frame,label,x,y,w,h\n1,drone,4,5.5,9,8\n",
        "clips.csv": "clip,split,scene\na,train,quay\n",
    }
    write_dot_video(write(tmp_path, tables) / "a.mp4", 2, (32, 32))
    assert_read_or_refused(lambda _: assert_boxes_are_inside(tmp_path), tmp_path / name, tables[name], 60)
