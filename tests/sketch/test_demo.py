import csv

import av

from lowsky.sketch.demo import write_demo


def test_the_demo_shows_a_drone_that_joins_birds_and_hovers(tmp_path):
    write_demo(tmp_path / "demo.mp4")
    with av.open(tmp_path / "demo.mp4") as video:
        stream = video.streams.video[0]
        assert (stream.name, stream.cctx.width, stream.cctx.height, stream.frames) == ("h264", 1280, 720, 300)
    rows = list(csv.DictReader((tmp_path / "demo.csv").read_text().splitlines()))
    assert {row["label"] for row in rows} == {"bird", "drone"}
    drone_x = {int(row["frame"]): float(row["x"]) for row in rows if row["label"] == "drone"}
    assert 30 <= min(drone_x) <= 60
    assert abs(drone_x[195] - drone_x[135]) < 15
    assert drone_x[299] - drone_x[195] > 300
