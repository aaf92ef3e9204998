"""One camera's track: its last few seconds of rays, and the thing that it is taken to show."""

import math
from bisect import bisect_left

from lowsky.fusion.site.flying_thing import FlyingThing, Part
from lowsky.fusion.site.rays import Ray

KEPT_S = 6.0
CLOCK_ERROR_S = 0.05
ACCELERATION_M_S2 = 6.0  # drones seldom pull more
BRUSH_S = 3.0
JUMP = 4.0  # times a ray's noise
JITTER_MEMORY = 10  # rays
RATE_SPAN_S = 0.15  # the least time over which a ray's rate of turn is measured


class Trail:
    def __init__(self, number: int, camera: str, born: float) -> None:
        self.number = number  # unique in the site, and higher for later trails
        self.camera = camera
        self.born = born
        self.thing = FlyingThing(born)
        self.thing.trails.append(self)
        self.part: Part | None = None  # its open event
        self.vouched = True  # nothing suggests that it has left its thing
        self.proven = False  # that it shows the same thing as other cameras
        self.first_met = math.inf  # when it first came into a settled meeting
        self.only_brushed = False  # it ceased to fit so soon after that, that it never belonged there
        self.clear_since = born  # when it last came out of a gap, a jump or a crossing with another track
        self.reach_s = 0.0  # how long after its last ray it may still be used
        self.jitter = 0.0  # how far its rays have lately been from where they were expected
        self.times: list[float] = []
        self.rays: list[Ray] = []

    def add(self, utc: float, ray: Ray) -> None:
        """A pose that is measured anew for each frame can be noisier than the box."""
        if expected := self.ray(utc):
            surprise = math.dist(expected[3:6], ray[3:6])
            step = math.dist(expected[3:6], self.rays[-1][3:6])
            if surprise > JUMP * expected.noise_angle + 2 * ray.pose_angle + step:
                self.doubt(utc)
            else:
                share = 1 / min(len(self.rays), JITTER_MEMORY)
                self.jitter = math.sqrt(self.jitter**2 + share * (surprise**2 - self.jitter**2))
        noise = min(self.jitter, ray.pose_angle)
        self.times.append(utc)
        self.rays.append(ray._replace(noise_angle=noise) if noise > ray.noise_angle else ray)
        if utc - self.times[0] > 2 * KEPT_S:
            old = min(bisect_left(self.times, utc - KEPT_S), len(self.times) - 2)
            del self.times[:old], self.rays[:old]

    def doubt(self, utc: float) -> None:
        """From here on, the track may be on something else."""
        self.vouched, self.proven, self.clear_since = False, False, utc

    def expel(self, utc: float) -> None:
        self.doubt(utc)
        self.only_brushed = 0 <= utc - self.first_met < BRUSH_S

    def vouch(self, utc: float, proven: bool) -> None:
        self.vouched, self.proven, self.only_brushed = True, self.proven or proven, False
        self.first_met = min(self.first_met, utc)

    @property
    def is_alerted_elsewhere(self) -> bool:
        return self.proven and self.thing.is_alerted(besides=self.part)

    def ray(self, utc: float) -> Ray | None:
        """Between or beyond its rays, with errors to match. None unless it was clear and in view then."""
        times = self.times
        if not times or not max(self.clear_since, times[0]) <= utc <= times[-1] + self.reach_s:
            return None
        last = min(bisect_left(times, utc), len(times) - 1)
        ahead = utc - times[last]
        first = max(bisect_left(times, times[last] - max(ahead / 2, RATE_SPAN_S)) - 1, 0)
        if ahead < 0:
            first = last - 1
        while times[first] < self.clear_since and first < last and ahead >= 0:
            first += 1
        span = times[last] - times[first]
        if not span:
            return None if ahead else self.rays[last]
        x0, y0, z0, dx0, dy0, dz0 = self.rays[first][:6]
        x, y, z, dx, dy, dz, pose_angle, pose_m, noise, _ = self.rays[last]
        share = ahead / span
        turn = math.hypot(dx - dx0, dy - dy0, dz - dz0) / span
        dx, dy, dz = dx + share * (dx - dx0), dy + share * (dy - dy0), dz + share * (dz - dz0)
        x, y, z = x + share * (x - x0), y + share * (y - y0), z + share * (z - z0)
        length = math.hypot(dx, dy, dz)
        noise = math.hypot(noise, noise * max(share, 0), turn * CLOCK_ERROR_S)
        bend_m = ACCELERATION_M_S2 / 2 * abs(ahead) * (ahead + span)
        return Ray(x, y, z, dx / length, dy / length, dz / length, pose_angle, pose_m, noise, bend_m)
