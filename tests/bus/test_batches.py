import time

import pytest

from lowsky.bus import batches
from lowsky.bus.batches import BatchReader, BatchWriter
from lowsky.bus.parcels import Parcels
from lowsky.v1.bus_pb2 import Batch, Parcel, Run

PARCEL = Parcel(run=Run(uid="north", epoch=1))


@pytest.fixture
def taken(bus, monkeypatch):
    """A worker, and the batch that it has in hand."""
    monkeypatch.setattr(batches, "RECLAIM_S", 0.05)
    BatchWriter(bus).send(Batch(parcels=[PARCEL]), finite=True)
    worker = BatchReader(bus, finite=True)
    (delivery,) = worker.read(4, 0.01) or worker.read(4, 0.01)
    time.sleep(0.1)
    return worker, delivery


def test_a_dead_workers_batch_is_reclaimed_and_settled(bus, taken):
    heir = BatchReader(bus, finite=True)
    (delivery,) = heir.read(4, 0.01)
    assert (delivery.message, delivery.deaths) == (taken[1].message, 1)
    heir.settle(delivery, [PARCEL])
    assert [entry.message for entry in Parcels(bus).read({"north": b"0"}, 0)["north"]] == [
        PARCEL.SerializeToString()
    ]
    assert heir.backlog() == 0


def test_a_batch_that_is_put_back_counts_as_no_death(taken):
    worker, delivery = taken
    worker.put_back(delivery)
    time.sleep(0.1)
    assert [again.deaths for again in worker.read(4, 0.01)] == [0]


def test_old_live_batches_are_shed_and_a_files_are_not(bus, monkeypatch):
    monkeypatch.setattr(batches, "LIVE_S", 0.05)
    writer = BatchWriter(bus)
    for _ in range(10):
        writer.send(Batch(parcels=[PARCEL]), finite=False)
        writer.send(Batch(parcels=[PARCEL]), finite=True)
        time.sleep(0.03)
    assert BatchReader(bus, finite=False).backlog() < 10 == BatchReader(bus, finite=True).backlog()
