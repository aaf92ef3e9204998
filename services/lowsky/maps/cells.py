"""Numbers and angles as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

from lowsky.core.errors import LowskyError

_SIGNS = str.maketrans("\u2212\u2013\u2019\u2032\u2033\u201d\u00ba", "--''\"\"°")
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW+-]?) ?(?P<degrees>{_NUMBER})"
    rf"(?:(?:[°:d] ?| )(?P<minutes>{_NUMBER})(?:(?:[':m] ?| )(?P<seconds>{_NUMBER})(?:\"|'')?|')?| ?[°])?"
    r" ?(?P<after>[NSEW]?)"
)
_PLAIN = re.compile(r"-?\d{1,9}(?:\.\d+)?")  # most cells are, and need no more thought
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"[-+]?\d{{1,3}}(?:[{other} ']\d{{2,3}})*[{other} ']\d{{3}}(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """None if each cell reads both ways, as 512,345 does."""
    for cell in map(_tidy, cells):
        marks = re.findall("[.,]", cell)
        if marks and not _EITHER_MARK.fullmatch(cell):
            last = str(marks[-1])
            return last if marks.count(last) == 1 else {".": ",", ",": "."}[last]
    return None


def read_number(cell: str, mark: str | None) -> float:
    """Raises ValueError if it is none."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    text = _tidy(cell)
    if _EITHER_MARK.fullmatch(text) and mark is None:
        raise LowskyError(f"{cell} may have a decimal or a thousands mark; save it without thousands marks")
    for way in mark or ".,":
        if _GROUPED[way].fullmatch(text):
            return float(re.sub(rf"[^-\d{way}]", "", text).replace(",", "."))
    return _finite(text)


def read_angle(cell: str, hemispheres: str) -> float:
    """From 52.5, "52,5 N" or 52°30'00"N. `hemispheres` is NS or EW. Raises ValueError if it is none."""
    if _PLAIN.fullmatch(cell):
        return float(cell)
    text = _tidy(cell)
    if not (match := _ANGLE.fullmatch(text.upper().replace("D", "d").replace("M", "m"))):
        return _finite(text)
    side = match["after"] or match["before"]
    if side not in (*hemispheres, "+", "-", ""):
        raise LowskyError(f"{cell} should be {' or '.join(hemispheres)}; the columns seem swapped")
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.group(2, 3, 4))
    if max(minutes, seconds) > 60:
        raise ValueError(cell)
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if {side, match["before"]} & set("SW-") else 1)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(text)
    return number


def _tidy(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", cell.translate(_SIGNS)).split()).removeprefix("'")
    return f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text
