"""The rows of a CSV, none of them lost to a stray quote."""

import csv
import re
from collections.abc import Iterable, Iterator

from lowsky.core.errors import LowskyError

type Row = tuple[int, list[str]]  # with its line's number

_NUMBER = re.compile(r"\s*-?\d[\d.,]*\s*")


def rows_of(lines: Iterable[str], delimiter: str, lines_before: int = 0) -> Iterator[Row]:
    """Raises LowskyError, with the line."""
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num > line and any(_holds_a_row(cell, delimiter, len(cells)) for cell in cells):
                raise csv.Error('a " at the start of a cell takes in the next rows; close or remove it')
            yield lines_before + line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise LowskyError(f"line {lines_before + line}: not valid CSV: {error}") from None


def _holds_a_row(cell: str, delimiter: str, width: int) -> bool:
    """As after a ditto mark. A note of several lines doesn't have a row's delimiters and numbers."""
    lines = [line.split(delimiter) for line in cell.splitlines()]
    numbers = sum(bool(_NUMBER.fullmatch(piece)) for line in lines for piece in line)
    return len(lines) > 1 and cell.count(delimiter) >= width - 1 and numbers >= 2
