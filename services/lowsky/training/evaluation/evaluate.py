"""Runs a model over a data set, and gathers the result."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from lowsky import __version__
from lowsky.core.bundle import SHIPPED_STILL, model_for
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Finding
from lowsky.core.settings import Profile
from lowsky.embedded.finder import Finder
from lowsky.embedded.plan import Options, plan
from lowsky.training.data import Dataset, Sample, pictures
from lowsky.training.evaluation.alerts import alert_figures, judge_clip
from lowsky.training.evaluation.figures import Record, figures
from lowsky.training.evaluation.pipeline import Pipeline
from lowsky.training.evaluation.selection import as_the_model_names, part_of
from lowsky.training.evaluation.worsening import Worsening

FORMAT = 1
LOWEST_SCORE = 0.01  # where the curves end


@dataclass(frozen=True)
class Request:
    data: Path
    model: Path | None = None
    part: str | None = None  # by default, the validation part if the data declares one, and otherwise all
    least_score: float | None = None  # by default, the model's own
    every: int = 1  # one frame in this many is scored
    worsening: Worsening = field(default_factory=Worsening)
    renames: Mapping[str, str] = field(default_factory=dict)
    alerts: bool = True
    config: Path | None = None
    profile: Profile | None = None
    seed: int = 0


class Evaluation:
    def __init__(self, dataset: Dataset, request: Request) -> None:
        self._request = request
        self._part = request.part or ("val" if dataset.held_out else "all")
        self._notes = dataset.notes
        self._video = dataset.samples[0].frame is not None
        self._model = request.model or self._shipped_model(dataset.samples[0].path)
        self._finder = Finder(self._model)
        manifest = self._finder.manifest
        self._samples, self._classes = as_the_model_names(
            part_of(dataset, self._part), dataset.classes, manifest.classes, request.renames
        )
        self._scored = [sample for sample in self._samples if (sample.frame or 0) % request.every == 0]
        if not any(len(sample.classes) for sample in self._scored):
            raise LowskyError(f"{request.data}: none of the pictures or frames to be scored holds an object")
        self._has_boxes = manifest.kind == "boxes"
        own_score = manifest.thresholds.box if self._has_boxes else 0.0  # the others cut their own tracks
        self._least_score = own_score if request.least_score is None else request.least_score
        # The other kinds name what the motion gate hands them, so on video their tracks are what is scored.
        self._tracked = self._video and not self._has_boxes
        self._found: dict[tuple[Path, int | None], list[Finding]] = defaultdict(list)
        self._clips: list[Record] = []

    def run(self, progress: Callable[[float], object] = lambda _: None) -> Record:
        """`progress` hears what share of the work is done."""
        request = self._request
        judging = self._video and request.alerts
        passes = [self._watch] * (judging or self._tracked) + [self._look] * (not self._tracked)
        for place, work in enumerate(passes):
            for share in work():
                progress((place + share) / len(passes))

        found = [self._found[sample.path, sample.frame] for sample in self._scored]
        result = figures(self._scored, found, self._classes, self._least_score)
        for listed in [*result["worst"], *self._clips]:
            listed["file"] = listed["file"].removeprefix(f"{request.data}/")
        return {
            "format": FORMAT,
            "lowsky": __version__,
            "data": str(request.data),
            "model": str(request.model or self._model.name),
            "part": self._part,
            "video": self._video,
            "samples": len(self._scored),
            "least_score": self._least_score,
            "conditions": {**asdict(request.worsening), "every": request.every, "seed": request.seed},
            "notes": [*self._notes, *self._remarks(result)],
            **result,
            "alerts": alert_figures(self._clips) if judging else None,
        }

    def _shipped_model(self, source: Path) -> Path:
        """The one that `lowsky detect` would take."""
        request = self._request
        (job,) = plan([str(source)], request.config, None, None, Options(request.profile))
        profile = job.settings.profile
        return SHIPPED_STILL if profile == "sky" and not self._video else model_for(profile)

    def _look(self) -> Iterator[float]:
        rng = np.random.default_rng(self._request.seed)
        lowest = min(LOWEST_SCORE, self._least_score) if self._has_boxes else None
        for done, (sample, bgr) in enumerate(pictures(self._scored), 1):
            shown = self._request.worsening.picture(bgr, rng)
            self._found[sample.path, sample.frame] = self._finder.find(shown, lowest)
            yield done / len(self._scored)

    def _watch(self) -> Iterator[float]:
        request, rng = self._request, np.random.default_rng(self._request.seed)
        clips: dict[Path, list[Sample]] = defaultdict(list)
        for sample in self._samples:
            clips[sample.path.absolute()].append(sample)
        names = [str(frames[0].path) for frames in clips.values()]
        jobs = plan(names, request.config, self._model, None, Options(request.profile))
        pipeline = Pipeline(self._model)
        for done, job in enumerate(jobs, 1):
            frames = clips[Path(job.source.addresses[0])]
            watched = pipeline.watch(job, request.worsening, rng)
            if len(watched.times) <= (frames[-1].frame or 0):
                raise LowskyError(
                    f"{job.source.name}: only {len(watched.times)} of its frames can be decoded"
                )
            self._clips.append(judge_clip(watched, frames, self._classes, pipeline.alert_classes(job)))
            for seen in watched.sightings if self._tracked else ():
                self._found[frames[0].path, seen.frame].append(Finding(seen.label, seen.score, seen.box))
            yield done / len(jobs)

    def _remarks(self, result: Record) -> Iterator[str]:
        known = self._finder.manifest.classes
        if strange := [
            name for name, row in result["by_class"].items() if row["objects"] and name not in known
        ]:
            yield (
                f"the model has no class {', '.join(strange)}, so those count as missed unless classes are "
                f"ignored; it has {', '.join(known)}, and --rename DATA=MODEL takes one class as another"
            )
        if not (self._has_boxes or self._video):
            yield (
                f"a {self._finder.manifest.kind} model names what the motion gate finds, which in a still "
                "picture is only small, lone spots; score it on video"
            )
        if self._part == "all" and self._request.model:
            yield "all was scored; if the model was trained on this data, --part val scores the held-out part"
