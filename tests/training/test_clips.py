import pytest

from lowsky.core.errors import LowskyError
from lowsky.training.clips import Clip, find_clips
from tests.media import write_dot_video

HEADER = "frame,label,x,y,w,h\n"


def labels(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    return Clip(tmp_path / "a.mp4").labels()


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "3,drone,1,2.5,10,20\n",
        "\ufeffFrame, Label, X, Y, W, H\r\n\r\n3.0, Drone, 1, 2.5, 10, 20\r\n,,,,,\r\n",
        "frame;label;x;y;w;h\n3;drone;1;2.5;10;20",
        "frame;label;x;y;w;h\n3;\uff44rone;1;2,5;10;20",
        "frame\tlabel\tx\ty\tw\th\n3\tdrone\t1\t2.5\t10\t20",
        'note,w,h,x,y,label,frame\n"a, b",10,20,1,2.5,"drone",3',
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    assert labels(tmp_path, text) == {3: [("drone", (1, 2.5, 10, 20))]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must name the columns"),
        ("frame;label;x;y;w;h\n3;drone;1,100;2;3;4", "line 2: .*1,100"),
        (HEADER + "\n3,dorne,1,2,3,4", "line 3: the label 'dorne'"),
        (HEADER + "3,drone,1,2,5,3,4", "line 2: 7 values for 6 columns"),
        (HEADER + "-1,drone,1,2,3,4", "line 2: the frame"),
        (HEADER + "1,drone,1,2,0,4", "line 2: the box"),
        (HEADER + "1,drone,nan,2,3,4", "line 2: .*not a finite number"),
        (HEADER + '1,"dro\nne",1,2,3,4', "control character"),
    ],
)
def test_bad_labels_are_named(tmp_path, text, message):
    with pytest.raises(LowskyError, match=message):
        labels(tmp_path, text)


def test_a_clip_without_labels_is_named(tmp_path):
    write_dot_video(tmp_path / "a.mp4")
    with pytest.raises(LowskyError, match=r"a\.csv"):
        find_clips(tmp_path)
