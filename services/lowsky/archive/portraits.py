"""Evidence from still pictures: for each event, the picture that shows it best."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lowsky.archive.dossier import Dossier
from lowsky.archive.snapshot import draw_snapshot, draw_whole_and_close, merit, shrunk
from lowsky.core.messages import Box, Event, Pixels, Update

SIDE = 1600  # of the part of a large picture that is kept


@dataclass
class _Portrait:
    dossier: Dossier | None
    source: str
    merit: float = 0.0


class Portraits:
    def __init__(self, out: Path | None, close_ups: bool = False) -> None:
        """Without a folder, it only notes which picture is each event's best."""
        self._out, self._close_ups = out, close_ups
        self._open: dict[int, _Portrait] = {}  # by track

    def see(self, source: str, bgr: Callable[[], Pixels], update: Update) -> None:
        """`bgr` is called only if the picture is needed."""
        for event in update.opened:
            self._open[event.track] = _Portrait(Dossier(self._out, event) if self._out else None, source)
        small = cache(lambda: shrunk(bgr()))
        for sighting in update.sightings:
            portrait, worth = self._open.get(sighting.track), merit(sighting, [sighting.time])
            if portrait and worth > portrait.merit:
                portrait.source, portrait.merit = source, worth
                if portrait.dossier and self._close_ups:
                    whole, close = draw_whole_and_close(bgr(), sighting.box, small())
                    portrait.dossier.set_whole_and_close(whole, close, worth)
                elif portrait.dossier:
                    portrait.dossier.set_snapshot(draw_snapshot(*_around(bgr(), sighting.box)), worth)

    def close(self, event: Event) -> Event:
        portrait = self._open.pop(event.track)
        event = replace(event, source=portrait.source)
        if not portrait.dossier:
            return event
        portrait.dossier.close(event)
        portrait.dossier.write_manifest()
        return portrait.dossier.event_with_evidence()


def _around(bgr: Pixels, box: Box) -> tuple[Pixels, Box]:
    x, y, width, height = box
    side = max(SIDE, round(2 * max(width, height)))
    left = max(min(round(x + width / 2) - side // 2, bgr.shape[1] - side), 0)
    top = max(min(round(y + height / 2) - side // 2, bgr.shape[0] - side), 0)
    return bgr[top : top + side, left : left + side], (x - left, y - top, width, height)
