"""Joins gate, preprocess, detector and fusion for one source."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from lowsky.core.messages import Frame, Scan, Update
from lowsky.core.settings import Settings
from lowsky.decoder.looks import Looks
from lowsky.detector.detector import Detector
from lowsky.embedded.notebook import Notebook, Searched
from lowsky.embedded.records import Batch, Fuse, Look
from lowsky.embedded.searching import look_at, search_scan
from lowsky.fusion.profiles import AnyFusion, fusion_for
from lowsky.gate.profiles import gate_for
from lowsky.preprocess.preprocess import Preprocess

# Decoding empties the CPU's caches, so the later stages cost less when they take many frames in one go.
LIVE_BATCH_S = 0.05
FILE_BATCH_S = 1.0


class Analysis:
    """Frames in, one update for each frame out. Batching delays the updates, and changes none of them."""

    def __init__(
        self,
        source_name: str,
        settings: Settings,
        detector: Detector,
        live: bool,
        fuse: Fuse | None = None,
        notebook: Notebook | None = None,
    ) -> None:
        """`fuse` stands in for fusion, for a camera that is fused with others elsewhere."""
        self._gate = gate_for(settings, detector.manifest)
        self._looks = Looks(settings.camera) if settings.profile == "patrol" else None
        self._preprocess = Preprocess(detector.manifest.ace)
        self._detector = detector
        self._fuse = fuse or partial(_fuse_alone, fusion_for(source_name, settings, detector.manifest))
        self._live, self._batch_s = live, LIVE_BATCH_S if live else FILE_BATCH_S
        self._scans: list[Scan] = []
        self._notebook = notebook or Notebook(None)
        self._look_at = partial(look_at, source_name, camera=settings.camera)
        self._untold: list[Look] = []
        self._searcher = ThreadPoolExecutor(1)  # a file's decoding goes on while a frame is searched
        self._searching: Future[Searched] | None = None  # of the frame before `_scans`

    def process(self, frame: Frame) -> list[Update]:
        if self._looks and frame.bgr and self._looks.take(frame):
            updates, bgr = self._flush(), frame.bgr()  # the decoder's converter isn't for other threads
            self._searching = self._searcher.submit(self._search, replace(frame, bgr=lambda: bgr))
            return [*updates, *self._flush()] if self._live else updates
        self._scans.append(self._gate.process(replace(frame, bgr=None) if self._looks else frame))
        return self._flush() if frame.time - self._scans[0].time >= self._batch_s else []

    def finish(self) -> list[Update]:
        return self._flush(last=True)

    def take_looks(self) -> list[Look]:
        """The frames that a patrol has searched since the last call."""
        looks, self._untold = self._untold, []
        return looks

    def _flush(self, last: bool = False) -> list[Update]:
        scans, self._scans = self._scans, []
        answers = iter(
            self._detector.process([self._preprocess.process(s.regions) for s in scans if s.regions])
        )
        seen = [(scan, next(answers) if scan.regions else []) for scan in scans]
        searching, self._searching = self._searching, None
        if searching:
            searched = searching.result()
            seen.insert(0, (searched.scan, searched.detections))
            self._untold.append(self._look_at(searched.scan))
        return self._fuse(Batch(self._detector.manifest, seen, last))

    def _search(self, frame: Frame) -> Searched:
        def search() -> Searched:
            scan = self._gate.process(frame)
            return Searched(scan, search_scan(scan, self._detector))

        return self._notebook.recall(frame.index, search)


def _fuse_alone(fusion: AnyFusion, batch: Batch) -> list[Update]:
    updates = [fusion.process(scan, detections) for scan, detections in batch.scans]
    return [*updates, fusion.finish()] if batch.last else updates
