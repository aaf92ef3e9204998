import pytest

from lowsky.sketch import flights
from lowsky.sketch.clip import write_clip
from lowsky.training.clips import find_clips
from tests.scenes import drone, scene
from tests.training.pictures import lowsky


def test_sky_renders_are_labelled_clips(tmp_path):
    (tmp_path / "real").mkdir()
    write_clip(tmp_path / "real/a.mp4", scene(drone(flights.line((40, 120)))), 0.3)
    options = ["--profile", "sky", "--clips", "2", "--ground", tmp_path / "real", "--held-out"]
    assert lowsky("render", "--out", tmp_path / "out", *options).exit_code == 0
    first, second = find_clips(tmp_path / "out")
    assert first.labels() != second.labels()
    assert first.length() / first.rate() == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--clips", "2"], "--clips applies only to --profile sky"),
        (["--profile", "sky", "--hold-out", "x"], "--hold-out applies only to --profile patrol"),
        (["--profile", "sky", "--ground", "absent"], "absent"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(options, message, tmp_path):
    result = lowsky("render", "--out", tmp_path / "out", *options)
    assert result.exit_code == 1 and message in result.stderr
    assert not (tmp_path / "out").exists()
