"""Times, counts and names, spelled the same way in the terminal and in the report."""


def clock(seconds: float) -> str:
    """A position in a source: 0:07.3, or 1:02:07.3."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def duration(seconds: float) -> str:
    """A length of time: 7.3 s, 2 min 7 s, or 1 h 2 min."""
    if round(seconds, 1) < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """One line that can't steer a terminal, whatever a file's name holds."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
