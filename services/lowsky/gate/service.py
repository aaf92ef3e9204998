"""The gate as a service: it takes its decoder's feeds in turn, and sends their scans on in batches."""

import time
from collections import defaultdict
from threading import Event as Flag

import cv2
from google.protobuf.message import DecodeError
from prometheus_client import Gauge

from lowsky.bus.batches import BatchWriter
from lowsky.bus.connection import Bus
from lowsky.bus.pair import GateEnd
from lowsky.bus.views import Views
from lowsky.bus.worker import bury, keep_working
from lowsky.core.deployment import Deployment
from lowsky.core.logs import logger
from lowsky.core.messages import Regions
from lowsky.gate.lane import Lane
from lowsky.monitor.endpoint import pulse
from lowsky.monitor.lag import LAG
from lowsky.rpc.regions import pack_regions
from lowsky.v1.bus_pb2 import Batch, FrameNote, Parcel

BATCH_S = 0.06  # each batch costs the later stages about 8 ms of CPU, whatever it holds
VIEW_SAVED_S = 10.0
WAITING = Gauge("lowsky_gate_frames_waiting", "Frames in shared memory that the gate has yet to look at.")


def serve(deployment: Deployment, stop: Flag) -> None:
    cv2.setNumThreads(1)
    bus = Bus(deployment)
    keep_working(lambda: _Service(bus, deployment).work(stop), stop)


class _Service:
    def __init__(self, bus: Bus, deployment: Deployment) -> None:
        self._bus, self._models = bus, deployment.models_dir
        self._end = GateEnd(bus, deployment.pair)
        self._batches = BatchWriter(bus)
        self._views = Views(bus)
        self._lanes: dict[str, Lane] = {}
        self._tidied = self._views_saved = 0.0

    def work(self, stop: Flag) -> None:
        while not stop.is_set():
            self._admit(0 if self._next_round() else 0.5)
            due = time.monotonic() + BATCH_S
            while (lanes := self._next_round()) or self._await_more(due):
                for lane in lanes:
                    self._step(lane)
                if time.monotonic() >= due or any(lane.has_tiles for lane in lanes):
                    break
            self._send()
            if time.monotonic() - self._tidied >= 1:
                self._tidy()
        self._end.leave()

    def _next_round(self) -> list[Lane]:
        """A frame from each live feed, which is fair between them. Files get the time that is left."""
        lanes = [lane for lane in self._lanes.values() if lane.waiting]
        return [lane for lane in lanes if not lane.run.finite] or lanes

    def _await_more(self, due: float) -> bool:
        """Looks a few times in a batch, not once a frame: Redis's own time-outs are too coarse to wait by."""
        if (left := due - time.monotonic()) <= 0:
            return False
        if not self._admit(0):
            time.sleep(min(left, BATCH_S / 4))
        return True

    def _admit(self, wait_s: float) -> int:
        messages = self._end.read(wait_s)
        for message in messages:
            try:
                note = FrameNote.FromString(message)
                if note.ring:
                    self._lanes[note.run.uid] = Lane(note, self._models, self._views.get(note.run))
            except FileNotFoundError:
                logger().warning(
                    "a run is over already, or its decoder doesn't share /dev/shm with this gate"
                )
                continue
            except (DecodeError, KeyError, TypeError, ValueError) as error:
                bury(self._bus, "gate", message, repr(error))
                continue
            if (lane := self._lanes.get(note.run.uid)) and lane.run.epoch == note.run.epoch:
                lane.waiting.append(note)
        return len(messages)

    def _step(self, lane: Lane) -> None:
        note = lane.waiting[0]
        try:
            lane.step()
        except Exception as error:  # one feed's fault must not reach the others
            bury(self._bus, "gate", note.SerializeToString(), repr(error), lane.run.uid)
            lane.recover(f"the gate failed at frame {note.stamp.index} ({error!r})")

    def _send(self) -> None:
        groups: defaultdict[tuple[object, bool], list[tuple[Parcel, list[Regions]]]] = defaultdict(list)
        for lane in self._lanes.values():
            if taken := lane.take_parcel():
                groups[lane.kin, lane.run.finite].append(taken)
        for (_, finite), group in groups.items():
            regions = [each for _, some in group for each in some]
            packed = pack_regions(Regions.joined(regions)) if regions else None
            self._batches.send(Batch(parcels=[parcel for parcel, _ in group], regions=packed), finite)

    def _tidy(self) -> None:
        self._tidied = time.monotonic()
        self._end.stay()
        if self._tidied - self._views_saved >= VIEW_SAVED_S:
            self._save_views()
        self._lanes = {uid: lane for uid, lane in self._lanes.items() if not lane.ring.abandoned}
        WAITING.set(sum(len(lane.waiting) for lane in self._lanes.values()))
        live = [
            lane.waiting[0].stamp for lane in self._lanes.values() if lane.waiting and not lane.run.finite
        ]
        LAG.labels("frames").set(max((time.time() - stamp.arrival_utc for stamp in live), default=0))
        pulse()

    def _save_views(self) -> None:
        self._views_saved = self._tidied
        for lane in self._lanes.values():
            if not lane.run.finite:
                self._views.put(lane.run, lane.health.save())
