"""Where one track has been placed, and what the rules have made of it."""

import math
from dataclasses import replace
from typing import Any

from lowsky.core.messages import Sighting
from lowsky.core.place import Place
from lowsky.fusion.locator import Located
from lowsky.fusion.rules import Verdict, Watch

FIX_PATIENCE_S = 2.0  # when its position lapses, the rules wait this long before they go by the bearing alone
NEWS_S = 2.0
NEWS_DEGREES, NEWS_DEGREES_OF_LATITUDE = 1.0, 2e-5  # the latter is about 2 m


class Standing:
    def __init__(self, watch: Watch) -> None:
        self._unconfirmed_s = math.inf  # in view, since its site last said that another camera has alerted
        self._watch = watch
        self._verdict: Verdict | None = None
        self._latest = Place()
        self._fixed: Place | None = None
        self._time = self._fixed_time = self._told_time = -math.inf
        self._told: tuple[Place, Verdict | None] = Place(), self._verdict

    def see(self, sighting: Sighting, located: Located, utc: float | None, sure: bool) -> bool:
        """Whether a rule holds for it now. The rules count only once its class is `sure`."""
        self._unconfirmed_s += min(sighting.time - self._time, FIX_PATIENCE_S / 4)
        self._latest, self._time = sighting.place or located.place, sighting.time
        if located.fix:
            self._fixed, self._fixed_time = self._latest, sighting.time
            self._unconfirmed_s = 0.0 if located.fix.alerted else self._unconfirmed_s
        elif sighting.time - self._fixed_time < FIX_PATIENCE_S:
            sighting = replace(sighting, place=self._fixed)
            located = Located(located.place)
        verdict = self._watch.judge(sighting, utc, located.beam)
        if not (verdict and sure):
            return False
        worst = self._verdict
        if not worst or (verdict.rank, bool(verdict.zone)) > (worst.rank, bool(worst.zone)):
            self._verdict = verdict
        return True

    @property
    def alerted_elsewhere(self) -> bool:
        """It lapses, as the track may have moved on to a second drone that only this camera sees."""
        return self._unconfirmed_s < FIX_PATIENCE_S

    @property
    def is_news(self) -> bool:
        """Whether it has changed enough, since it was last `told`, to tell again."""
        (told, verdict), now = self._told, self._latest
        if verdict != self._verdict or (told.lat is None and now.lat is not None):
            return True
        if self._time - self._told_time < NEWS_S:
            return False
        return (
            now.zone != told.zone
            or _apart((now.bearing, now.elevation), (told.bearing, told.elevation)) > NEWS_DEGREES
            or _apart((now.lat, now.lon), (told.lat, told.lon)) > NEWS_DEGREES_OF_LATITUDE
        )

    def told(self) -> dict[str, Any]:
        """The fields for an event that is about to go out."""
        place, verdict = self._latest, self._verdict
        if self._fixed and place.lat is None:
            age = self._time - self._fixed_time
            note = f"its position is from {age:.0f} s earlier" if age >= 1 else None
            place = replace(self._fixed, bearing=place.bearing, elevation=place.elevation, position_note=note)
        self._told, self._told_time = (place, verdict), self._time
        if not verdict:
            return place.place_fields()
        ruled = {"rule": verdict.rule, "severity": verdict.severity, "zone": verdict.zone or place.zone}
        return place.place_fields() | ruled


def _apart(one: tuple[float | None, ...], other: tuple[float | None, ...]) -> float:
    pairs = zip(one, other, strict=True)
    return max((abs(a - b) for a, b in pairs if a is not None and b is not None), default=0)
