"""One run's frames on their way through the gate."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from prometheus_client import Histogram

from lowsky.bus.ring import RingReader
from lowsky.core.bundle import Manifest, named_bundle
from lowsky.core.errors import LowskyError
from lowsky.core.framing import LOOK_S, time_between
from lowsky.core.messages import Footprint, Frame, Regions, Scan
from lowsky.core.settings import Settings
from lowsky.gate.gate import Gate
from lowsky.gate.health import CameraHealth
from lowsky.gate.profiles import AnyGate, gate_for
from lowsky.rpc.places import pack_footprint, unpack_pose
from lowsky.v1.bus_pb2 import FrameNote, Parcel, Stamp, View

REGIONS = Histogram("lowsky_regions_per_frame", "Regions that the gate cut.", buckets=(0, 1, 2, 3, 4))
# With a slow model, a live feed's scans wait this long for its next regions. Sent alone, they would overtake
# the last ones through another preprocess worker, and fusion would give those up.
TILES_HOLD_S, SHEETS_HOLD_S = 1.5 * LOOK_S, 0.3
MOST_TILE_MB = 192  # of one picture. They cross the media Redis in one message.


class Lane:
    def __init__(self, first: FrameNote, models: Path | None, view: View | None = None) -> None:
        self.run = first.run
        self.waiting: deque[FrameNote] = deque()
        self.ring = RingReader(first.ring)
        self._settings, self._models = Settings.from_json(first.settings_json), models
        self._gate: AnyGate | None = None
        self.health = CameraHealth(view)
        self._hold_s = 0.0
        self._last_photo = Stamp(time=-1)
        self.kin: object = self.run.uid  # lanes with the same may share a batch
        self._parcel = Parcel(run=self.run)
        self._regions: list[Regions] = []

    @property
    def has_tiles(self) -> bool:
        """Then its parcel must be taken before its next step: a batch holds one frame's tiles at most."""
        return bool(self._regions) and self._regions[0].tiled

    def step(self) -> None:
        """Deals with the oldest note."""
        note = self.waiting.popleft()
        if note.HasField("ending"):
            self._parcel.ending.CopyFrom(note.ending)
            return
        self._gate = self._gate or self._new_gate()
        stamp = note.stamp
        if not stamp.photo:
            frame = self._frame(note)
            self._add(stamp, self._gate.process(frame))
            if not self.run.finite:
                self.health.look(frame.luma, frame.time, self._moves(stamp))
            return
        stamp.time = self._last_photo.time + time_between(self._last_photo.clock, stamp.clock)
        try:
            if not stamp.fault:
                self._add(stamp, self._look(note))
                self._last_photo = stamp
        except LowskyError as error:
            stamp.fault = str(error)
        if stamp.fault:
            self._parcel.scans.add(stamp=stamp, footprint=pack_footprint(Footprint(flaw="unreadable")))

    def recover(self, error: str) -> None:
        """After a step has failed, a live feed starts with a fresh gate, and a file ends."""
        self._gate = None
        self._parcel.failure = error
        if self.run.finite:
            self._parcel.ending.error = error

    def take_parcel(self) -> tuple[Parcel, list[Regions]] | None:
        parcel, regions = self._parcel, self._regions
        is_due = parcel.scans and parcel.scans[-1].stamp.time - parcel.scans[0].stamp.time >= self._hold_s
        is_photo = parcel.scans and parcel.scans[0].stamp.photo
        if not (is_due or is_photo or regions or parcel.failure or parcel.HasField("ending")):
            return None
        parcel.camera_fault = self.health.fault
        self._parcel, self._regions = Parcel(run=self.run, sequence=parcel.sequence + 1), []
        return parcel, regions

    def _moves(self, stamp: Stamp) -> bool:
        """A camera that reports its pose is taken to be one that can change it."""
        camera = self._settings.camera
        return bool(camera.moves or camera.onvif or stamp.HasField("pose") or self._settings.profile != "sky")

    def _frame(self, note: FrameNote) -> Frame:
        stamp = note.stamp
        luma, bgr = self.ring.take(note.slot, stamp.index, stamp.width, stamp.height)
        pose = unpack_pose(stamp.pose) if bgr is not None and stamp.HasField("pose") else None
        return Frame(stamp.index, stamp.time, luma, pose=pose, bgr=None if bgr is None else lambda: bgr)

    def _look(self, note: FrameNote) -> Scan:
        from lowsky.gate.patrol import PatrolGate  # the sky needs none of their libraries
        from lowsky.video.still import Still

        assert isinstance(self._gate, PatrolGate)
        stamp = note.stamp
        still = Still(self.ring.take_file(note.slot, stamp.index, note.file_bytes), stamp.photo)
        stamp.width, stamp.height = still.size_wh
        return self._gate.look(stamp.index, stamp.time, still, pose=unpack_pose(stamp.pose))

    def _add(self, stamp: Stamp, scan: Scan) -> None:
        regions = [scan.regions] if scan.regions else list(_bounded(scan.tiles, stamp))
        named = [candidate for some in regions for candidate in some.candidates]
        self._parcel.scans.add(
            stamp=stamp,
            camera=None if scan.camera is None else scan.camera.ravel().tolist(),
            candidates=scan.candidates.keys(),
            candidates_xy=[value for place in scan.candidates.values() for value in place],
            named=named,
            looked=scan.looked,
            footprint=pack_footprint(scan.footprint) if scan.footprint else None,
        )
        REGIONS.observe(len(named))
        self._regions += regions

    def _new_gate(self) -> AnyGate:
        model = Manifest.load(named_bundle(self._models, self.run.model))
        gate = gate_for(self._settings, model)
        if isinstance(gate, Gate):
            self.kin = self.run.model, model.kind, *model.input.items()
        is_patrol = self._settings.profile == "patrol"
        if not self.run.finite and (is_patrol or model.fixed_wh):
            self._hold_s = TILES_HOLD_S if is_patrol else SHEETS_HOLD_S
        return gate


def _bounded(tiles: Iterable[Regions], stamp: Stamp) -> Iterator[Regions]:
    size = 0
    for lot in tiles:
        if (size := size + lot.crops.nbytes) > MOST_TILE_MB * 2**20:
            what = stamp.photo or f"frame {stamp.index}"
            raise LowskyError(f"{what}: its tiles are over the services' limit of {MOST_TILE_MB} MiB")
        yield lot
