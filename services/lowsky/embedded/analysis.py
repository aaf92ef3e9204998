"""Joins gate, preprocess, detector and fusion for one source."""

from lowsky.core.messages import Frame, Scan, Update
from lowsky.core.settings import Settings
from lowsky.detector.detector import Detector
from lowsky.fusion.fusion import Fusion
from lowsky.gate.gate import Gate
from lowsky.preprocess.preprocess import Preprocess

# Decoding empties the CPU's caches, so the later stages cost less when they take many frames in one go.
LIVE_BATCH_S = 0.05
FILE_BATCH_S = 1.0


class Analysis:
    """Frames in, one update for each frame out. Batching delays the updates, and changes none of them."""

    def __init__(self, source_name: str, settings: Settings, detector: Detector, live: bool) -> None:
        self._gate = Gate(settings.gate)
        self._preprocess = Preprocess(detector.manifest.ace)
        self._detector = detector
        self._fusion = Fusion(source_name, settings.fusion, detector.manifest)
        self._batch_s = LIVE_BATCH_S if live else FILE_BATCH_S
        self._scans: list[Scan] = []

    def process(self, frame: Frame) -> list[Update]:
        self._scans.append(self._gate.process(frame))
        return self._flush() if frame.time - self._scans[0].time >= self._batch_s else []

    def finish(self) -> list[Update]:
        return [*self._flush(), self._fusion.finish()]

    def _flush(self) -> list[Update]:
        scans, self._scans = self._scans, []
        answers = iter(
            self._detector.process([self._preprocess.process(s.regions) for s in scans if s.regions])
        )
        return [self._fusion.process(scan, next(answers) if scan.regions else []) for scan in scans]
