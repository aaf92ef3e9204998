"""Notices when a live camera is covered, blinded or knocked, from a thumbnail taken once a second.

Sky has nothing to recognise, and dusk and fog hide everything. So a fault is only ever a sudden change from
what this camera usually sees, and whatever comes slowly is learnt as usual.
"""

import math

import cv2
import numpy as np

from lowsky.core.messages import Floats, Pixels
from lowsky.v1.bus_pb2 import View

COVERED, BLINDED, KNOCKED = "covered", "blinded", "knocked"

WIDTH, HEIGHT, CELL = 144, 96, 12
CELLS = 2, HEIGHT // CELL, WIDTH // CELL  # by direction of the edges, row and column
SWAY = 4  # pixels, to each side
LOOK_S = 1.0
MEMORY_S = 60.0
CONFIRM_S = 10.0  # for a fault to be reported, and to be withdrawn
STALE_S = 120.0  # a view that is not seen for so long may have changed by itself
ACCEPT_S = 3600.0  # then a camera that still sees something has a new usual view

FAINT, CLEAR = 0.15, 0.6  # edges, in grey levels a pixel: what noise gives, and what a landmark needs
STEADY, ALIKE = 0.8, 0.5  # correlations with the usual view
FEWEST_LANDMARKS = 10  # more than a burnt-in clock or a hovering aircraft gives
KEPT = 0.4  # the share of the landmarks that must still be there
REPLACED = 0.2  # new edges, as a share of those that went, that show a lens to be open
BLACK, DAYLIT, DULL, WHITE = 26, 80, 150, 230  # grey levels. Most video spans 16 to 235.
GLARE, WHOLE = 0.3, 0.9  # shares of the picture


class CameraHealth:
    _usual: Floats  # the running mean of the thumbnails
    _steadiness: Floats  # the running mean of each cell's likeness to that

    def __init__(self, saved: View | None = None) -> None:
        self._start_afresh()
        if saved:
            self._usual = np.frombuffer(saved.usual, np.float32).reshape(HEIGHT, WIDTH)
            self._steadiness = np.frombuffer(saved.steadiness, np.float32).reshape(CELLS)
            self._learnt_s, self._looked, self._seen = saved.learnt_s, saved.looked, saved.seen
            self.fault = self._verdict = saved.fault

    def save(self) -> View:
        return View(
            usual=self._usual.astype(np.float32).tobytes(),
            steadiness=self._steadiness.astype(np.float32).tobytes(),
            learnt_s=self._learnt_s,
            looked=self._looked,
            seen=self._seen,
            fault=self.fault,
        )

    def look(self, luma: Pixels, time: float, moves: bool = False) -> None:
        """Give it every frame. A camera that `moves` is at fault only if it goes all black or all white."""
        elapsed = time - self._looked
        if abs(elapsed) < LOOK_S:
            return
        if elapsed < 0 or (elapsed > STALE_S and not self.fault):
            self._start_afresh()
        picture = _thumbnail(luma)
        comparison = _Comparison(self._usual, self._steadiness, picture)
        verdict = self._judge(picture, comparison, moves) if self._learnt_s >= MEMORY_S else ""
        if verdict != self._verdict:
            self._verdict, self._verdict_since = verdict, time
        self._looked = time
        is_lasting = time - self._verdict_since >= CONFIRM_S
        if not verdict and (is_lasting or not self.fault):
            self._learn(picture, comparison.steadiness, min(abs(elapsed), CONFIRM_S))
            self.fault, self._seen = "", time
        elif is_lasting and self._is_new_view(verdict, picture, time - self._seen):
            self._start_afresh()
        elif is_lasting or (not self.fault and time - self._seen >= 2 * CONFIRM_S):  # or it wavers
            self.fault = verdict

    def _start_afresh(self) -> None:
        self.fault = self._verdict = ""
        self._usual = np.zeros((HEIGHT, WIDTH), np.float32)
        self._steadiness = np.zeros(CELLS, np.float32)
        self._learnt_s = 0.0
        self._looked = self._seen = self._verdict_since = -math.inf

    def _learn(self, picture: Floats, steadiness: Floats, seconds: float) -> None:
        self._learnt_s += seconds
        self._usual = self._usual + (picture - self._usual) * seconds / min(self._learnt_s, MEMORY_S)
        self._steadiness = self._steadiness + (steadiness - self._steadiness) * seconds / MEMORY_S

    def _judge(self, picture: Floats, comparison: _Comparison, moves: bool) -> str:
        white = picture >= WHITE
        is_lost = not moves and comparison.is_lost and self._without_sway(picture).is_lost
        has_whitened = white.mean() - (self._usual >= WHITE).mean() >= GLARE
        has_glare = not moves and (white & (self._usual < DULL)).mean() >= GLARE
        if has_glare or (has_whitened and (is_lost or white.mean() >= WHOLE)):
            return BLINDED
        if is_lost:
            return KNOCKED if comparison.shows_another_view else COVERED
        is_black = (picture <= BLACK).mean() >= WHOLE and np.median(self._usual) >= DAYLIT
        return COVERED if is_black else ""

    def _without_sway(self, picture: Floats) -> _Comparison:
        """Slopes are clipped, or a burnt-in clock would outweigh the view."""
        inner = np.s_[SWAY:-SWAY, SWAY:-SWAY]
        pairs = zip(*(_slopes(each).clip(-3, 3) for each in (self._usual, picture)), strict=True)
        fits = [np.abs(cv2.matchTemplate(before, now[inner], cv2.TM_CCORR_NORMED)) for before, now in pairs]
        down, right = np.array(np.unravel_index(np.add(*fits).argmax(), fits[0].shape)) - SWAY
        return _Comparison(self._usual, self._steadiness, np.roll(picture, (down, right), (0, 1)))

    def _is_new_view(self, verdict: str, picture: Floats, unseen_s: float) -> bool:
        if verdict == KNOCKED and self.fault != KNOCKED:  # uncovered, perhaps at another time of day
            return unseen_s > STALE_S
        return unseen_s > ACCEPT_S and verdict != COVERED and bool((picture >= WHITE).mean() < WHOLE)


class _Comparison:
    """Of each cell's edges with its usual ones. Neither gain nor polarity counts, so exposure doesn't."""

    def __init__(self, usual: Floats, steadiness: Floats, picture: Floats) -> None:
        before, now = _edges(usual), _edges(picture)
        self._before, self._now = np.sqrt(_mean_product(before, before)), np.sqrt(_mean_product(now, now))
        shared = np.abs(_mean_product(before, now))
        likeness = shared / (np.hypot(self._before, FAINT) * np.hypot(self._now, FAINT))
        self._landmarks = (steadiness >= STEADY) & (self._before >= CLEAR)  # clouds aren't steady
        self._unlike = likeness < ALIKE
        # What is fading, in dusk or fog, stops being a landmark before it is gone.
        self.steadiness: Floats = likeness * np.minimum(1.25 * self._now / (self._before + 1e-6), 1)

    @property
    def is_lost(self) -> bool:
        """Each direction counts alone, since a pan leaves the horizon's level edges as they were."""
        landmarks = self._landmarks.sum(axis=(1, 2))
        kept = (self._landmarks & ~self._unlike).sum(axis=(1, 2))
        return bool(((landmarks >= FEWEST_LANDMARKS) & (kept < KEPT * landmarks)).any())

    @property
    def shows_another_view(self) -> bool:
        gained = self._now[self._unlike & (self._now >= CLEAR)]
        lost = self._before[self._unlike & self._landmarks]
        return len(gained) >= FEWEST_LANDMARKS and bool(gained.sum() >= REPLACED * lost.sum())


def _mean_product(some: Floats, others: Floats) -> Floats:
    return np.asarray(np.vecdot(some, others) / CELL**2)


def _thumbnail(luma: Pixels) -> Floats:
    """Nine samples for each pixel, so the cost is the same for any size of frame."""
    samples = cv2.resize(luma, (3 * WIDTH, 3 * HEIGHT), interpolation=cv2.INTER_NEAREST)
    means = cv2.resize(samples.astype(np.float32), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return np.asarray(means, np.float32)


def _slopes(picture: Floats) -> Floats:
    return np.stack([cv2.Sobel(picture, cv2.CV_32F, dx, 1 - dx, ksize=5, scale=1 / 128) for dx in (1, 0)])


def _edges(picture: Floats) -> Floats:
    """Each cell's slopes, less their mean."""
    cells = _slopes(picture).reshape(*CELLS[:2], CELL, CELLS[2], CELL).swapaxes(2, 3).reshape(*CELLS, -1)
    return np.asarray(cells - cells.mean(axis=-1, keepdims=True))
