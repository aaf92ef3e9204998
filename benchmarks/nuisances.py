"""Counts false alerts on over an hour of video without drones, and on kites.

Usage: python benchmarks/nuisances.py [BUNDLE]      (the shipped model by default)

The real part is val's clips without drones, filmed again in four ways. They are the same nine minutes each
time, so their alerts aren't independent, and the bound is lower than it should be. The rendered part and the
kites are of designs that training never sees, mostly over val's scenes.
"""

import sys
from functools import partial
from pathlib import Path

import av
from footage import CACHE, VAL, made, print_table
from scipy.stats import chi2

import lowsky
from lowsky.core.bundle import SHIPPED
from lowsky.sketch.script import Script
from lowsky.training.clips import find_clips
from lowsky.training.conditions import Conditions, refilm
from lowsky.training.sky_rendering import write_sky_clips

DEGRADATIONS = {
    "noisy": Conditions(noise=6, crf=24),
    "dark": Conditions(brightness=0.25, noise=1, crf=18),
    "distant": Conditions(scale=0.6, crf=23),
    "swaying": Conditions(sway_px=15, every=2, crf=28),
}
NUISANCE_CLIPS, NUISANCES = 168, Script(classes=(), held_out=True, seconds=10)
KITE_CLIPS, KITES = 120, Script(classes=("kite",), held_out=True, seconds=10, flyers=1)


def without_drones():
    def has_drone(clip):
        return any(label.name == "drone" for labels in clip.labels().values() for label in labels)

    return [clip for clip in find_clips(VAL) if not has_drone(clip)]


def degrade(conditions, folder):
    for clip in without_drones():
        refilm(clip, conditions, folder / clip.video.name)


def render(count, script, seed, folder):
    write_sky_clips(folder, count, script, without_drones(), seed, lambda doing, done: None)


def hours(folder):
    def seconds(video):
        with av.open(video) as container:
            return container.duration / av.time_base

    return sum(map(seconds, folder.glob("*.mp4"))) / 3600


def upper_bound(alerts):
    """The Poisson mean that gives this few alerts 5% of the time."""
    return chi2.ppf(0.95, 2 * alerts + 2) / 2


def alerts_in(events):
    return [event for event in events if event.alert_time is not None]


def false_alerts(bundle):
    def counted(name, make):
        folder = made(CACHE / f"nuisances-{name}", make)
        return hours(folder), len(alerts_in(lowsky.detect(folder, model=bundle)))

    def total(parts):
        return tuple(map(sum, zip(*parts, strict=True)))

    parts = {f"real, {name}": counted(name, partial(degrade, how)) for name, how in DEGRADATIONS.items()}
    parts["real"] = total(parts.values())
    parts["rendered"] = counted("rendered", partial(render, NUISANCE_CLIPS, NUISANCES, 1))
    parts["all"] = total([parts["real"], parts["rendered"]])
    rows = [
        [name, f"{60 * length:.0f}", alerts, f"{alerts / length:.1f}", f"{upper_bound(alerts) / length:.1f}"]
        for name, (length, alerts) in parts.items()
    ]
    print_table([bundle.name, "minutes", "false alerts", "per camera-hour", "95% upper bound"], rows)


def kites(bundle):
    folder = made(CACHE / "nuisances-kites", partial(render, KITE_CLIPS, KITES, 2))
    events = list(lowsky.detect(folder, model=bundle))
    # A model that sees no kite raises no alert either, so the other rows stand beside the first.
    outcomes = {
        "a drone alert": alerts_in(events),
        "a `kite` event": [event for event in events if event.label == "kite"],
        "any event": events,
    }
    clips = {name: len({event.source for event in found}) for name, found in outcomes.items()}
    rows = [[name, count, f"{count / KITE_CLIPS:.1%}"] for name, count in clips.items()]
    print_table([f"{KITE_CLIPS} clips of one kite", "clips", "share"], rows)


if __name__ == "__main__":
    model = Path(sys.argv[1]) if sys.argv[1:] else SHIPPED
    false_alerts(model)
    kites(model)
