import pytest

from lowsky.core.errors import LowskyError
from lowsky.rpc.tokens import Tokens

TEXT = '{"format": 1,\r\n"tokens": [{"name": "Süd", "role": "viewer", "token": "abc"}]}\r\n'


def test_a_file_from_notepad(tmp_path):
    (tmp_path / "tokens.json").write_text(TEXT, "utf-8-sig")
    assert Tokens(tmp_path / "tokens.json").caller("Bearer abc").name == "Süd"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_fix(tmp_path, encoding):
    (tmp_path / "tokens.json").write_text(TEXT, encoding)
    with pytest.raises(LowskyError, match="save it as UTF-8"):
        Tokens(tmp_path / "tokens.json")
