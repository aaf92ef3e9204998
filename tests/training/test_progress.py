import pytest

from lowsky.cli.progress import ProgressLines
from lowsky.core.wording import duration


def lines_of(seconds, first=0):
    """Two phases of so many seconds each, told in thousandths."""
    said, now = [], 0.0
    report = ProgressLines(said.append, lambda: now)
    for phase in ("Decoding", "Training"):
        for step in range(first + 1, 1001):
            now += seconds / (1000 - first)
            report(phase, step / 1000)
    return said


@pytest.mark.parametrize(("seconds", "lines"), [(1, 1), (400, 20), (6000, 100)])
def test_a_quick_phase_gets_one_line_and_a_slow_one_a_line_a_minute(seconds, lines):
    said = lines_of(seconds)
    assert len(said) == pytest.approx(2 * lines, rel=0.1)
    assert said[-1] == "100%  Training"


def test_the_time_left_of_a_resumed_phase_goes_by_this_run_alone():
    assert lines_of(500, first=500)[0] == f" 50%  Decoding; {duration(497)} left"
