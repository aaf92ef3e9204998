"""Judges the alerts that the pipeline raised on labelled clips."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from lowsky.core.messages import Event, Sighting
from lowsky.training.data import Sample
from lowsky.training.evaluation.matching import centred

BACKING_S = 1.0  # a true alert's track was on a labelled object within this time before it


@dataclass(frozen=True)
class Watched:
    """What the pipeline made of one clip."""

    times: list[float]  # of each frame
    sightings: list[Sighting]
    alerts: list[Event]

    @property
    def seconds(self) -> float:
        return (self.times[-1] - self.times[0]) * len(self.times) / max(len(self.times) - 1, 1)


def judge_clip(
    watched: Watched, frames: Sequence[Sample], classes: Sequence[str], alert_on: Collection[str]
) -> dict[str, Any]:
    """`frames` are the clip's, in order. Alerts outside their stretch of it are passed over."""
    times = {sample.frame: watched.times[sample.frame or 0] for sample in frames}
    labelled = {sample.frame: sample for sample in frames}
    start, end = times[frames[0].frame], times[frames[-1].frame]
    by_track = defaultdict(list)
    for sighting in watched.sightings:
        by_track[sighting.track].append(sighting)

    def is_on(sighting: Sighting, label: str) -> bool:
        if (sample := labelled.get(sighting.frame)) is None:
            return False
        named = np.array([classes[place] == label for place in sample.classes], bool)
        return bool(centred(np.array([sighting.box]), sample.boxes_xywh[named]).any())

    true, false = list[float](), list[float]()
    for alert in watched.alerts:
        if (when := alert.alert_time) is not None and start <= when <= end:
            recent = [seen for seen in by_track[alert.track] if when - BACKING_S <= seen.time <= when]
            is_true = any(is_on(seen, alert.label) for seen in recent)
            (true if is_true else false).append(when)
    due = [times[s.frame] for s in frames if any(classes[place] in alert_on for place in s.classes)]
    return {
        "file": str(frames[0].path),
        "seconds": watched.seconds * len(frames) / len(watched.times),
        "alert_on": sorted(alert_on),
        "due_at": min(due, default=None),
        "true_at": true,
        "false_at": false,
    }


def alert_figures(clips: list[dict[str, Any]]) -> dict[str, Any]:
    due = [clip for clip in clips if clip["due_at"] is not None]
    quiet = [clip for clip in clips if clip["due_at"] is None]
    delays = [min(clip["true_at"]) - clip["due_at"] for clip in due if clip["true_at"]]
    false, seconds = sum(len(clip["false_at"]) for clip in clips), sum(clip["seconds"] for clip in clips)
    return {
        "alert_on": sorted({name for clip in clips for name in clip["alert_on"]}),
        "clips_due": len(due),
        "clips_alerted": len(delays),
        "median_delay_s": median(delays) if delays else None,
        "quiet_clips": len(quiet),
        "quiet_clips_alerted": sum(1 for clip in quiet if clip["false_at"]),
        "true": sum(len(clip["true_at"]) for clip in clips),
        "false": false,
        "seconds": seconds,
        "false_per_hour": 3600 * false / seconds if seconds else None,
        "clips": clips,
    }
