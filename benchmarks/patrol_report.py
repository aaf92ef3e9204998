"""CPU time of a patrol's coverage, comparison and report, on a long made-up flight and on a tenth of it.

python benchmarks/patrol_report.py [FOLDER]   # the folder keeps the reports
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from lowsky.archive.patrol_report import patrol_html
from lowsky.core.messages import Event, Footprint
from lowsky.core.patrol import Absence, Look, PatrolResult
from lowsky.embedded.comparison import Comparison
from lowsky.embedded.earlier import Earlier
from lowsky.embedded.output import Output
from lowsky.embedded.records import News, Outcome
from lowsky.geo.coverage import unseen_stretches
from lowsky.geo.route import GEOD, Line, Route, lengths_along

FLOWN = "2030-05-01T09:00:00+00:00"
LABELS = ("structure", "structure", "truck", "excavator")


def near(lats, lons, bearings, metres):
    lons, lats, _ = GEOD.fwd(*np.broadcast_arrays(lons, lats, bearings, metres))
    return np.stack([lats, lons], -1).tolist()


def made_up(km):
    """A winding route with a vertex every 10 m, a look every 100 m, and 5 findings a kilometre."""
    random = np.random.default_rng(0)
    steps = 10 * np.exp(1j * np.sin(random.normal(0, 0.03, 100 * km).cumsum()))
    lats = 45 + steps.imag.cumsum() / 111_000
    lons = 5 + (steps.real / np.cos(np.radians(lats))).cumsum() / 111_000
    route = Route([Line("Main", lats, lons, lengths_along(lats, lons))])
    looks = []
    for number, (lat, lon) in enumerate(zip(lats[::10], lons[::10], strict=True)):
        corners = tuple(map(tuple, near(lat, lon, random.uniform(0, 90) + np.arange(0, 360, 90), 90)))
        flaw = "blurred" if random.random() < 0.03 else None
        footprint = Footprint(corners, () if flaw else corners, flaw)
        looks.append(Look(f"{number}.jpg", 0, 0, None, (lat, lon), footprint))
    spots = random.integers(0, len(lats), 5 * km)
    places = near(lats[spots], lons[spots], random.uniform(0, 360, 5 * km), random.uniform(0, 60, 5 * km))
    events = []
    for track, (lat, lon) in enumerate(places):
        pictures = tuple(f"evidence/f-{track}/{name}.jpg" for name in ("snapshot", "close"))
        event = Event(f"f-{track}", "0.jpg", track, LABELS[track % 4], 0.9, 0, 0, 0, pictures, severity="low")
        events.append(replace(event, lat=lat, lon=lon, error_m=4.0))
    return route, looks, events


def measure(km, folder):
    route, looks, events = made_up(km)
    outcomes = [Outcome(look.source, False, "finished", frames=1, photo=True) for look in looks]
    shifted = [replace(each, lat=each.lat + 4e-5) for each in events]
    earlier = [Absence(**each.record(), last_seen=FLOWN, first_seen=FLOWN) for each in shifted]
    times = [time.process_time()]
    route_m, unseen = unseen_stretches(route, looks, 15)
    times.append(time.process_time())

    comparison = Comparison(Earlier(folder, FLOWN, earlier, []))
    sieve = comparison.sieve(live=False)
    sieve.sift(News(outcomes[0], alerts=events, events=events))
    events = sieve.close()[1]
    result = PatrolResult(FLOWN, FLOWN, 15, route_m, unseen, comparison.absent(looks))
    times.append(time.process_time())

    output = Output(folder, outcomes, None)
    output.append(News(outcomes[0], events=events))
    output.finish(outcomes, None)
    size = (folder / "report.html").write_text("".join(patrol_html(folder, result, looks, route, None)))
    times.append(time.process_time())
    seconds = " | ".join(f"{each:.2f}" for each in np.diff(times))
    print(f"| {km:,} | {len(looks):,} | {len(events):,} | {seconds} | {size / 1e6:.1f} |")


if __name__ == "__main__":
    print("| Route, km | Looks | Findings | Coverage, s | Comparison, s | Report, s | Page, MB |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for km in (100, 1000):
            measure(km, Path(sys.argv[1] if sys.argv[1:] else scratch, f"{km}-km"))
