"""A patrol's tiles through the service, with a real Redis and a detector that answers when it is let."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from lowsky.bus.batches import BatchWriter
from lowsky.bus.connection import Bus
from lowsky.core.messages import Regions
from lowsky.detector.detector import Detector
from lowsky.gate.tiles import cut_tiles
from lowsky.preprocess import service
from lowsky.rpc.channels import SERVER_OPTIONS
from lowsky.rpc.regions import pack_regions, unpack_answers, unpack_regions
from lowsky.v1.bus_pb2 import Batch, Parcel
from lowsky.v1.detector_pb2 import NameRegionsResponse
from lowsky.v1.detector_pb2_grpc import DetectorServiceServicer, add_DetectorServiceServicer_to_server
from tests.painted import picture, write_bundle
from tests.runs import PATIENCE_S, wait_until

BOX, FRAMES = (95, 20, 20, 12), 8


class HeldDetector(DetectorServiceServicer):
    def __init__(self, bundle):
        self.detector, self.let = Detector(bundle), threading.Event()

    def NameRegions(self, request, context):  # noqa: N802
        self.let.wait(PATIENCE_S)
        return NameRegionsResponse(answers=self.detector.answer(unpack_regions(request.regions)).tobytes())


@pytest.mark.parametrize("finite", [False, True])
def test_slow_tiles_hold_up_no_other_feed_and_only_live_ones_are_shed(
    deployment, tmp_path, monkeypatch, finite
):
    monkeypatch.setattr("lowsky.bus.batches.RECLAIM_S", 0.2)
    held = HeldDetector(write_bundle(tmp_path / "paint", size=128, fit=1))
    server = grpc.server(ThreadPoolExecutor(8), options=SERVER_OPTIONS)
    add_DetectorServiceServicer_to_server(held, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    changes = {"detector_address": address, "detector_token": "t", "plaintext": True, "models_dir": tmp_path}
    deployment = deployment.model_copy(update=changes)
    bus, stop = Bus(deployment), threading.Event()

    tiles = Regions.joined(list(cut_tiles(picture((300, 64), ("drone", BOX)), held.detector.manifest)))
    scan = {"stamp": {"width": 300, "height": 64}, "named": tiles.candidates, "looked": True}
    for sequence in range(FRAMES):
        parcel = Parcel(run={"uid": "patrol", "model": "paint"}, sequence=sequence, scans=[scan])
        BatchWriter(bus).send(Batch(parcels=[parcel], regions=pack_regions(tiles)), finite)
    BatchWriter(bus).send(Batch(parcels=[Parcel(run={"uid": "sky"}, scans=[{}])]), finite)

    def parcels(uid):
        return [Parcel.FromString(fields[b"m"]) for _, fields in bus.media.xrange(f"lowsky:parcels:{uid}")]

    serving = threading.Thread(target=service.serve, args=(deployment, stop))
    serving.start()
    try:
        wait_until(lambda: parcels("sky"))
        assert not parcels("patrol")
        held.let.set()
        wait_until(lambda: not bus.media.xlen(f"lowsky:regions:{'file' if finite else 'live'}"))
    finally:
        held.let.set()
        stop.set()
        serving.join()
        server.stop(0).wait()
    answered = parcels("patrol")
    assert len(answered) == FRAMES if finite else service.SEARCHES <= len(answered) <= service.SEARCHES + 1
    for parcel in answered:
        (row,) = unpack_answers(parcel.answers, len(parcel.scans[0].named))
        assert row[-4:] == pytest.approx(BOX, abs=3)
