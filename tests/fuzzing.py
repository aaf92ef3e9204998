"""Damages sound files in seeded ways. `FUZZ_TIMES=100 pytest -k fuzz` looks a hundred times as long."""

import os
import random
import re

from lowsky.core.errors import LowskyError

TIMES = int(os.environ.get("FUZZ_TIMES", 1))
VALUES = [
    *(
        b"",
        b"0",
        b"-0",
        b"-1",
        b"90",
        b"-180",
        b"361",
        b"1e308",
        b"-1e308",
        b"1e-320",
        b"9" * 30,
        b"9" * 5000,
    ),
    *(b"NaN", b"Infinity", b"null", b"true", b"[]", b"{}", b'""', b"1/0", b"1,5", b"1+200", b"\\ud800"),
    *("²".encode(), "٣".encode()),
]
MARKS = [*(bytes([mark]) for mark in b"\"',;:\t\n\r <>[]{}()&*#-.\\\0\xff"), b"[" * 2000]


def damaged(sound, rounds):
    chance = random.Random(0)
    for _ in range(rounds * TIMES):
        content = sound
        for _ in range(chance.choice((1, 1, 2, 4))):
            content = _changed(content, chance)
        yield content


def _changed(content, chance):
    start = chance.randrange(len(content) + 1)
    end = start + chance.choice((0, 1, 1, 4, 30))
    way = chance.randrange(8)
    if way < 4 and (words := [*re.finditer(rb"-?\d[\d.]*" if way < 3 else rb'"\w+"|\w+', content)]):
        start, end = chance.choice(words).span()
        new = chance.choice([*VALUES, *(word[0] for word in chance.choices(words, k=8))])
    elif way == 4:
        new = chance.choice(MARKS)
    elif way == 5:
        new = chance.choice((chance.randbytes(end - start), b"\xff" * (end - start), bytes(end - start)))
    elif way == 6:
        new = content[start:end] * chance.choice((0, 2, 50))
    else:
        new, end = b"", chance.choice((end, len(content)))
    return content[:start] + new + content[end:]


def assert_read_or_refused(read, path, sound, rounds):
    """`read` takes the path. It must read the sound file, and may refuse a damaged one, in one line."""
    sound = sound.encode() if isinstance(sound, str) else sound
    path.write_bytes(sound)
    read(path)
    crashes = {}
    for content in damaged(sound, rounds):
        path.write_bytes(content)
        try:
            read(path)
        except LowskyError as error:
            assert len(str(error).splitlines()) == 1, content[:2000]
        except Exception as error:
            crashes.setdefault(repr(error)[:60], error).add_note(repr(content[:2000]))
    if crashes:
        raise ExceptionGroup("crashes", list(crashes.values()))
