import pytest

from lowsky.decoder.cutoff import is_cut_off
from tests.fuzzing import assert_read_or_refused
from tests.media import write_dot_video


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
def test_fuzzed_headers_get_an_answer_and_a_missing_byte_is_noticed(tmp_path, suffix):
    path = write_dot_video(tmp_path / f"a{suffix}", 3, (32, 32))
    sound = path.read_bytes()
    assert not is_cut_off(path)
    path.write_bytes(sound[:-1])
    assert is_cut_off(path)
    assert_read_or_refused(is_cut_off, path, sound[:64], 300)
