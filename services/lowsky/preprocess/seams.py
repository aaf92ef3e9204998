"""Joins what was found in a picture's tiles, so that each thing is one box.

Two tiles' boxes show one thing if they agree within the area that both tiles cover. Boxes that one tile
told apart stay apart. With a model that has a ground resolution, each scale answers only for the sizes that
the model learned, where another scale shows the same ground.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lowsky.core.bundle import Manifest
from lowsky.core.framing import STRUCTURE, THING_PX
from lowsky.core.messages import Floats, Pixels, Regions

SAME_IOU = 0.5
MOSTLY = 0.8  # of its area, for a box to be inside another
EDGE_PX = 4  # tile pixels within which a box is at a tile's edge
LEAST_SHRUNK_PX = 32
SURER_PART = 0.25  # a box inside a coarser scale's is a part of that, unless its score is this much higher


def scores_of(rows: Floats) -> Floats:
    """Of the detector's rows: objectness, each class, the box."""
    return np.asarray(rows[:, 0] * rows[:, 1:-4].max(axis=1))


@dataclass(frozen=True)
class _Tile:
    window: Floats  # left, top, right and bottom, as the boxes are
    step: float
    boxes: Floats
    rows: Floats


class Seams:
    """Takes one picture's tiles as they are answered, and keeps only their boxes."""

    def __init__(self, size_wh: tuple[int, int], model: Manifest) -> None:
        self._picture = np.array([0, 0, *size_wh], float)
        self._columns = 5 + len(model.classes)
        self._is_native = not (model.input.get("fit") or model.ground_m)
        # Which classes are structures, for a model with a ground resolution.
        self._structures = np.array([name == STRUCTURE for name in model.classes]) if model.ground_m else None
        self._windows: list[tuple[float, ...]] = []  # of every tile, each followed by its step
        self._finest = np.inf
        self._tiles: list[_Tile] = []

    def add(self, tiles: Regions, answers: Floats) -> None:
        """The finest tiles come first."""
        half = np.array(tiles.crops.shape[2:0:-1]) / 2
        for centre, step, answer in zip(tiles.centres_xy, tiles.steps.tolist(), answers, strict=True):
            self._finest = min(self._finest, step)
            window = _within(np.concatenate([centre - half * step, centre + half * step]), self._picture)
            self._windows.append((*window, step))
            rows = answer.reshape(-1, self._columns)
            boxes = _within(np.hstack([rows[:, -4:-2], rows[:, -4:-2] + rows[:, -2:]]), window)
            kept = (rows[:, 0] > 0) & (_areas(boxes) > 0)
            if self._is_native and step > self._finest:  # shrunk clutter looks like the specks it learned
                kept &= rows[:, -2:].max(axis=1) >= LEAST_SHRUNK_PX * step
            if kept.any():
                self._tiles.append(_Tile(window, step, boxes[kept], rows[kept]))

    def merged(self) -> Floats:
        """One row for each thing, the surest first."""
        tiles = self._tiles if self._structures is None else self._at_learned_sizes(self._structures)
        rows = np.array(_Merger(tiles, self._structures).rows(), np.float32).reshape(-1, self._columns)
        return rows[np.argsort(-scores_of(rows), kind="stable")]

    def _at_learned_sizes(self, structures: Pixels) -> list[_Tile]:
        windows, steps = np.hsplit(np.array(self._windows).reshape(-1, 5), [4])
        tiles = []
        for tile in self._tiles:
            lengths = tile.rows[:, -2:].max(axis=1) / tile.step
            shows = _shared_areas(tile.boxes, windows) >= MOSTLY * _areas(tile.boxes)[:, None]
            small = (lengths < THING_PX[0]) & (shows & (tile.step > steps.T)).any(axis=1)
            large = (lengths > THING_PX[1]) & (shows & (tile.step < steps.T)).any(axis=1)
            if (kept := ~(small | (large & ~structures[_labels(tile.rows)]))).any():
                tiles.append(replace(tile, boxes=tile.boxes[kept], rows=tile.rows[kept]))
        return tiles


type Member = tuple[int, int]  # a tile's number, and that of a box in it


class _Merger:
    def __init__(self, tiles: list[_Tile], structures: Pixels | None) -> None:
        self._tiles, self._structures = tiles, structures
        self._clumps: set[Member] = set()  # a coarse tile's box around neighbours that a finer one told apart
        self._holders: dict[Member, list[Member]] = {}  # the boxes of which each may be a mere piece
        self._links: list[tuple[float, Member, Member]] = []
        for a, b in self._overlapping_tiles():
            self._link(a, b)
            self._find_pieces(a, b)
            self._find_pieces(b, a)

    def rows(self) -> list[Floats]:
        members = ((a, i) for a, tile in enumerate(self._tiles) for i in range(len(tile.rows)))
        groups = {member: [member] for member in members if member not in self._clumps}
        for _, one, other in sorted(self._links, reverse=True):
            if one in groups and other in groups:
                joined = groups[one] + groups[other]
                if len({tile for tile, _ in joined}) == len(joined):
                    groups.update(dict.fromkeys(joined, joined))
        distinct = [group for member, group in groups.items() if member == group[0]]
        return [self._row(group) for group in distinct if not all(self._is_piece(m, group) for m in group)]

    def _overlapping_tiles(self) -> Iterator[tuple[int, int]]:
        windows = np.array([tile.window for tile in self._tiles])
        for a, window in enumerate(windows):
            yield from ((a, b) for b in np.flatnonzero(_areas(_within(windows[:a], window))).tolist())

    def _link(self, a: int, b: int) -> None:
        common = _within(self._tiles[a].window, self._tiles[b].window)
        ours, theirs = (_within(self._tiles[n].boxes, common) for n in (a, b))
        shared = _shared_areas(ours, theirs)
        ious = shared / (_areas(ours)[:, None] + _areas(theirs) - shared + 1e-9)
        self._links += [(ious[i, j], (a, i), (b, j)) for i, j in np.argwhere(ious >= SAME_IOU).tolist()]

    def _find_pieces(self, a: int, b: int) -> None:
        """Looks at the boxes of tile `a` that lie inside those of tile `b`."""
        tile, other = self._tiles[a], self._tiles[b]
        areas, larger = _areas(tile.boxes)[:, None], _areas(other.boxes)
        inside = (_shared_areas(tile.boxes, other.boxes) >= MOSTLY * areas) & (areas < larger)
        if self._structures is not None:  # a machine is no part of a structure, wherever it stands
            inside &= self._structures[_labels(tile.rows)][:, None] | ~self._structures[_labels(other.rows)]
        if not inside.any():
            return
        margin = EDGE_PX * tile.step
        at_edge = np.abs(tile.boxes - tile.window) <= margin
        pieces = (at_edge[:, None] & _passes(other.boxes, tile.window, margin)).any(axis=2)  # cut by a seam
        if tile.step < other.step:
            alike = _labels(tile.rows)[:, None] == _labels(other.rows)
            leads = scores_of(tile.rows)[:, None] - scores_of(other.rows)
            apart = inside & ~pieces
            if self._structures is not None:  # a cab may pass for a shed, and for a truck of its own
                apart &= leads > 0
                pieces |= leads < SURER_PART
            clumps = (apart.sum(axis=0) > 1) & ((apart * areas).sum(axis=0) >= SAME_IOU * larger)
            self._clumps.update((b, j) for j in np.flatnonzero(clumps).tolist())
            pieces |= alike & (leads < 0)
        for i, j in np.argwhere(inside & pieces).tolist():
            self._holders.setdefault((a, i), []).append((b, j))

    def _is_piece(self, member: Member, group: list[Member]) -> bool:
        return any(h not in group and h not in self._clumps for h in self._holders.get(member, ()))

    def _row(self, group: list[Member]) -> Floats:
        """The surest box among the tiles that show the whole thing, or else a box around all the parts."""
        tiles = [self._tiles[a] for a, _ in group]
        rows = np.array([self._tiles[a].rows[i] for a, i in group])
        boxes = np.array([self._tiles[a].boxes[i] for a, i in group])
        around = np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])
        whole = np.array([not _passes(around, tile.window, tile.step).any() for tile in tiles])
        best = (scores_of(rows) + whole).argmax()
        box = boxes[best] if whole[best] else around
        return np.concatenate([rows[best, :-4], box[:2], box[2:] - box[:2]])


def _within(boxes: Floats, window: Floats) -> Floats:
    return np.clip(boxes, window[..., [0, 1, 0, 1]], window[..., [2, 3, 2, 3]])


def _passes(boxes: Floats, window: Floats, margin: float) -> Pixels:
    """Whether they reach beyond the window, on each of its sides."""
    return np.asarray((boxes - window) * (-1, -1, 1, 1) > margin)


def _areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def _shared_areas(ours: Floats, theirs: Floats) -> Floats:
    return _areas(_within(ours[:, None], theirs[None]))


def _labels(rows: Floats) -> Pixels:
    return np.asarray(rows[:, 1:-4].argmax(axis=1))
