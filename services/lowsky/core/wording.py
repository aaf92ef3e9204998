"""Times, counts and names, spelled the same way in the terminal and in the report."""

from collections.abc import Mapping
from typing import Any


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


def length(metres: float) -> str:
    """14 m, 1.24 km, or 310.5 km."""
    if round(metres) < 1000:
        return f"{max(round(metres), 1) if metres else 0} m"
    return f"{metres / 1000:,.{2 if metres < 100_000 else 1}f} km"


def share(part: float, whole: float) -> str:
    """Rounded down, so that 100% means all of it."""
    return f"{int(100 * part / whole)}%"


def printable(text: str) -> str:
    """One line that can't steer a terminal, whatever a file's name holds."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def describe_place(record: Mapping[str, Any]) -> list[str]:
    """Short phrases for what an event's record says of where it is."""
    phrases = []
    if "lat" in record:
        phrases.append(f"{record['lat']:.6f}, {record['lon']:.6f} within {record['error_m']:.1f} m")
    if "above_ground_m" in record:
        phrases.append(f"{record['above_ground_m']:.0f} m above the ground")
    if "heading" in record:
        phrases.append(f"heading {record['heading']:.0f}° at {record['speed_m_s']:.1f} m/s")
    if "bearing" in record and "lat" not in record:
        phrases.append(f"bearing {record['bearing']:.1f}°, elevation {record['elevation']:.1f}°")
    if "zone" in record:
        phrases.append(f"in {record['zone']}")
    if "distance_m" in record:
        line, km = record.get("line", "the line"), record["chainage_m"] / 1000
        phrases.append(f"{record['distance_m']:.0f} m from {line} at km {km:.3f}")
    return phrases


def describe_ruling(record: Mapping[str, Any]) -> list[str]:
    return [f"{key} {record[key]}" for key in ("severity", "rule") if key in record]
