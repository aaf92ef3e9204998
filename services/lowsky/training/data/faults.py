"""Gathers what is wrong with a data set, so that one run shows it all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lowsky.core.errors import LowskyError
from lowsky.core.wording import count

SHOWN = 8
LONGEST = 400  # letters of one fault, which may quote a file


class DataError(LowskyError):
    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return " | ".join(self.faults)


class Faults:
    def __init__(self) -> None:
        self._first: list[str] = []
        self._total = 0
        self._noted: dict[str, tuple[str, int]] = {}

    def add(self, where: Path | str, problem: str) -> None:
        self._total += 1
        if len(self._first) < SHOWN:
            self._first.append(f"{where}: {problem[:LONGEST]}")

    @contextmanager
    def at(self, where: Path | str) -> Iterator[None]:
        """Records what goes wrong inside as a fault of this file or line, and goes on after the block."""
        try:
            yield
        except UnicodeError:
            self.add(where, "not text in UTF-8")
        except OSError as error:
            self.add(where, error.strerror or str(error))
        except (ValueError, OverflowError) as error:
            self.add(where, str(error))

    def note(self, what: str, where: Path | str) -> None:
        """Something that doesn't stop the work. Each kind is told once, with its first place."""
        first, times = self._noted.get(what, (str(where), 0))
        self._noted[what] = (first, times + 1)

    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{what}: {first}" + (f", and {times - 1:,} more" if times > 1 else "")
            for what, (first, times) in self._noted.items()
        )

    def stop_if_any(self) -> None:
        if self._first:
            unshown = self._total - len(self._first)
            rest = [f"and {count(unshown, 'more fault')}"] if unshown else []
            raise DataError(*self._first, *rest)
