import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.video.clock import JUMP, Clock


@pytest.mark.parametrize(
    ("stamps", "closes_jumps", "times"),
    [
        ([50, 51, 53], True, [0, 1, 3]),
        ([None, None, 7, 8, None], True, [0, 1, 2, 3, 4]),
        ([5, 5, 5], True, [0, 1, 2]),
        ([50, 51, 3, 4], True, [0, 1, 2, 3]),
        ([50, 51, 3000, 3001], True, [0, 1, 2, 3]),
        ([50, 51, 3000, 3001], False, [0, 1, 2950, 2951]),
        ([50, 51, 50.75, 53], True, [0, 1, 0.75, 3]),
    ],
)
def test_times(stamps, closes_jumps, times):
    clock = Clock(1, None, closes_jumps)

    assert [clock.time(stamp, stamp) for stamp in stamps] == times


@settings(derandomize=True)
@given(st.lists(st.none() | st.integers(-(10**6), 10**6), max_size=40))
def test_no_timestamps_make_a_feed_leap_or_fall_back(stamps):
    clock, newest = Clock(1, None, True), -1
    for stamp in stamps:
        time = clock.time(stamp, stamp)
        assert newest < time <= newest + 1 + JUMP
        newest = time
