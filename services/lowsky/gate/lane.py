"""One run's frames on their way through the gate."""

from collections import deque

from prometheus_client import Histogram

from lowsky.bus.ring import RingReader
from lowsky.core.messages import Frame, Regions
from lowsky.core.settings import Settings
from lowsky.gate.gate import Gate
from lowsky.v1.bus_pb2 import FrameNote, Parcel

REGIONS = Histogram("lowsky_regions_per_frame", "Regions that the gate cut.", buckets=(0, 1, 2, 3, 4))


class Lane:
    def __init__(self, first: FrameNote) -> None:
        self.run = first.run
        self.waiting: deque[FrameNote] = deque()
        self.ring = RingReader(first.ring)
        self._settings = Settings.from_json(first.settings_json).gate
        self._gate = Gate(self._settings)
        self._parcel = Parcel(run=self.run)
        self._regions: list[Regions] = []

    def step(self) -> None:
        """Deals with the oldest note."""
        note = self.waiting.popleft()
        if note.HasField("ending"):
            self._parcel.ending.CopyFrom(note.ending)
            return
        stamp = note.stamp
        luma = self.ring.take(note.slot, stamp.index, stamp.width, stamp.height)
        scan = self._gate.process(Frame(stamp.index, stamp.time, luma))
        self._parcel.scans.add(
            stamp=stamp,
            camera=None if scan.camera is None else scan.camera.ravel().tolist(),
            candidates=scan.candidates.keys(),
            candidates_xy=[value for place in scan.candidates.values() for value in place],
            named=scan.regions.candidates if scan.regions else None,
        )
        REGIONS.observe(len(scan.regions.candidates) if scan.regions else 0)
        if scan.regions:
            self._regions.append(scan.regions)

    def recover(self, error: str) -> None:
        """After a step has failed, a live feed starts with a fresh gate, and a file ends."""
        self._gate = Gate(self._settings)
        self._parcel.failure = error
        if self.run.finite:
            self._parcel.ending.error = error

    def take_parcel(self) -> tuple[Parcel, list[Regions]] | None:
        parcel, regions = self._parcel, self._regions
        if not (parcel.scans or parcel.failure or parcel.HasField("ending")):
            return None
        self._parcel, self._regions = Parcel(run=self.run, sequence=parcel.sequence + 1), []
        return parcel, regions
