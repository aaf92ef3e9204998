import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.wording import clock, duration, printable


@pytest.mark.parametrize(
    ("seconds", "position", "length"),
    [
        (0, "0:00.0", "0.0 s"),
        (7.26, "0:07.3", "7.3 s"),
        (59.97, "1:00.0", "1 min 0 s"),
        (3599.99, "1:00:00.0", "1 h 0 min"),
        (3727.3, "1:02:07.3", "1 h 2 min"),
    ],
)
def test_times(seconds, position, length):
    assert (clock(seconds), duration(seconds)) == (position, length)


@settings(derandomize=True)
@given(st.text(st.characters(exclude_categories=())))
def test_any_name_becomes_printable(name):
    assert printable(name).isprintable()
    assert (printable(name) == name) == name.isprintable()
