"""A spot that the gate is following."""

import math
from collections import deque
from dataclasses import dataclass, field

from lowsky.core.crops import BEAT_S, PATH_POINTS, PATH_STEP_S
from lowsky.core.messages import Floats

TRAIL_BEATS = math.ceil(PATH_POINTS * PATH_STEP_S / BEAT_S)
MOVED_PX = 2.0  # level pixels
TRAVELLED_PX = 12.0
REST_AFTER_S = 0.7
LONGEST_MISS_S = 0.7
SHORTEST_LOOK_S, USUAL_LOOK_S, LONGEST_LOOK_S = 0.1, 0.25, 2.0


@dataclass(slots=True, eq=False)
class Candidate:
    id: int
    x: float
    y: float
    level: int
    born: float
    vx: float = 0.0  # pixels a second, with the camera's motion taken out
    vy: float = 0.0
    radius: float = 0.0
    size_wh: tuple[int, int] = (4, 4)  # when it was last named, and its outline could be traced
    contrast: float = 0.0  # when it was last looked for, in grey levels
    clutter: float = 0.0  # the contrast of its surroundings then
    strength: float = 0.0  # its usual contrast, in grey levels
    prominence: float = 0.0  # its usual contrast, over that of its surroundings
    hits: int = 0
    in_view: bool = True
    seen: float = field(init=False)
    moved: float = field(init=False)
    named: float = -math.inf
    travel_x: float = 0.0  # since it was born, with the camera's motion taken out
    travel_y: float = 0.0
    travelled: bool = False
    stop_xy: tuple[float, float] = (0.0, 0.0)  # its travel when it last moved
    # One entry a beat: time, x, y, travel_x, travel_y, contrast, clutter.
    trail: deque[tuple[float, ...]] = field(default_factory=lambda: deque(maxlen=TRAIL_BEATS))

    def __post_init__(self) -> None:
        self.seen = self.moved = self.born

    @property
    def step(self) -> int:
        return 1 << self.level

    @property
    def worth(self) -> float:
        """Decides who keeps a place when there are too few."""
        return min(self.prominence, 12) * (3 if self.travelled else 1)

    def overlaps(self, x: float, y: float, level: int) -> bool:
        """Whether a spot is this one. A far smaller spot isn't: it may be a drone in front of a cloud."""
        if not -1 <= level - self.level <= 1:
            return False
        reach = max(self.radius, 3 << self.level, 3 << level)
        return -reach < x - self.x < reach and -reach < y - self.y < reach

    def carry(self, camera: Floats) -> None:
        (a, b, c), (d, e, f) = camera.tolist()
        self.x, self.y = a * self.x + b * self.y + c, d * self.x + e * self.y + f

    def move(self, dx: float, dy: float) -> None:
        self.x += dx
        self.y += dy
        self.travel_x += dx
        self.travel_y += dy

    def confirm(self, time: float) -> None:
        self.seen = time
        self.hits += 1
        travel = self.travel_x, self.travel_y
        if math.dist(travel, self.stop_xy) > MOVED_PX * self.step:
            self.stop_xy, self.moved = travel, time
            self.travelled |= self.hits > 5 and math.hypot(*travel) > TRAVELLED_PX * self.step

    def is_resting(self, time: float) -> bool:
        return self.in_view and time - self.moved > REST_AFTER_S

    def is_lost(self, time: float) -> bool:
        return not self.in_view and time - self.seen > min((self.seen - self.born) / 2, LONGEST_MISS_S)

    def lateness(self, time: float) -> float:
        """1 or more when it is due to be named: often while it is new, seldom once it has long been still."""
        interval = min(max((time - self.born) / 4, SHORTEST_LOOK_S), USUAL_LOOK_S)
        interval = max(interval, min((time - self.moved) / 4, LONGEST_LOOK_S))
        return min((time - self.named) / interval, 4.0)
