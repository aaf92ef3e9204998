import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lowsky.cli.main import app
from tests.media import write_dot_video
from tests.telemetry.writing import bracketed, subtitles, write_ts


def run(path):
    result = CliRunner().invoke(app, ["telemetry", str(path)], catch_exceptions=False)
    return result.exit_code, [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_it_prints_what_was_read_and_says_what_was_not(tmp_path):
    video = write_dot_video(tmp_path / "clip.mp4", 2)
    (tmp_path / "clip.SRT").write_text(subtitles([bracketed(0, 0), bracketed(47.5)]))
    code, records, remarks = run(video)
    heights = {"above_take_off_m": 50, "above_sea_m": 500, "height_error_m": 2, "altitude_error_m": 130}
    assert (code, records) == (0, [{"time": 1, "lat": 47.5, "lon": 8, "position_error_m": 3.001} | heights])
    assert [line.split(": ", 1)[1] for line in remarks.splitlines()] == [
        "read from clip.SRT",
        "has no heading, no gimbal angle, no lens, no UTC",
        "skipped 1 reading with no GPS fix",
    ]


def test_utc_is_spelled_as_the_settings_take_it(tmp_path):
    assert run(write_ts(tmp_path / "flight.ts"))[1][1]["utc"] == "2023-11-14T22:13:20.200000+00:00"


def test_a_photo(shared):
    code, (record,), _ = run(next((shared / "data/flight-photos").rglob("DJI_0020.JPG")))
    assert (code, record["time"], record["lat"], record["yaw"]) == (0, 0, pytest.approx(46.842778), 44.2)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "not a regular file"),
        (lambda path: path.write_bytes(bytes(range(256))), "not telemetry that lowsky reads"),
        (lambda path: write_dot_video(path, 2), "holds no telemetry"),
    ],
)
def test_a_refusal_is_one_line(tmp_path, make, cause):
    make(tmp_path / "file.mp4")
    code, records, error = run(tmp_path / "file.mp4")
    assert (code, records, error.count("\n")) == (1, [], 1)
    assert error.startswith(f"error: {tmp_path / 'file.mp4'}: {cause}")


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    (tmp_path / "long.srt").write_text(subtitles([bracketed(47)] * 3000))
    command = [sys.executable, "-m", "lowsky", "telemetry", tmp_path / "long.srt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert json.loads(process.stdout.readline())["lat"] == 47
        process.stdout.close()
        assert [line.split(": ")[1][:6] for line in process.stderr] == ["has no"]
