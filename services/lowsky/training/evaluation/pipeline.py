"""Takes a clip through the stages that `lowsky detect` runs, worsening its frames on the way."""

from pathlib import Path

from numpy.random import Generator

from lowsky.decoder.decoder import Decoder
from lowsky.detector.detector import Detector
from lowsky.embedded.analysis import Analysis
from lowsky.embedded.records import Job
from lowsky.fusion.atlas import Atlas
from lowsky.fusion.rules import Rules
from lowsky.training.evaluation.alerts import Watched
from lowsky.training.evaluation.worsening import Worsening


class Pipeline:
    def __init__(self, model: Path | None) -> None:
        self._detector = Detector(model)

    def alert_classes(self, job: Job) -> set[str]:
        rules = Rules(job.settings, self._detector.manifest.classes, Atlas(job.settings))
        return {name for _, classes in rules.each for name in classes}

    def watch(self, job: Job, worsening: Worsening, rng: Generator) -> Watched:
        analysis = Analysis(job.source.name, job.settings, self._detector, live=False)
        times, updates = [], []
        with Decoder(job.source, camera=job.settings.camera) as decoder:
            for frame in decoder:
                times.append(frame.time)
                updates += analysis.process(worsening.frame(frame, rng))
        updates += analysis.finish()
        return Watched(
            times,
            [sighting for update in updates for sighting in update.sightings],
            [alert for update in updates for alert in update.alerted],
        )
