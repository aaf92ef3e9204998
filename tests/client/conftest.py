from datetime import UTC, datetime, timedelta

import pytest

from lowsky import Client
from lowsky.bus.events import revise, revise_evidence
from lowsky.bus.feeds import FeedRegistry, new_uid
from lowsky.bus.leases import Leases
from lowsky.core.settings import Settings
from lowsky.store.bucket import Bucket
from lowsky.store.records import Records
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.events_pb2 import Event
from lowsky.v1.feeds_pb2 import FEED_KIND_PUSHED, Feed
from tests.client.evidence import stored_evidence
from tests.gateway.serving import OPERATOR, gateway
from tests.runs import PATIENCE_S

__all__ = ["gateway"]


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """So that no test finds a system that the developer is running."""
    for name in ("ADDRESS", "TOKEN", "TLS_CA", "PLAINTEXT"):
        monkeypatch.delenv(f"LOWSKY_{name}", raising=False)
    monkeypatch.setenv("LOWSKY_DATA", str(tmp_path))


@pytest.fixture
def client(gateway):
    with Client(gateway.address, OPERATOR, plaintext=True, timeout=PATIENCE_S) as client:
        yield client


@pytest.fixture
def writer(bus, deployment):
    return Writer(bus, deployment)


class Writer:
    """Writes events as fusion and the archive do."""

    def __init__(self, bus, deployment):
        self.bucket = Bucket(deployment)
        feed = Feed(id="writer", kind=FEED_KIND_PUSHED)
        FeedRegistry(bus).add(FeedRecord(uid=new_uid(), feed=feed, settings_json=Settings().to_json()), 10)
        self._leases = Leases(bus, "fusion", lease_s=3600)
        self._leases.renew()

    def event(self, id, age=timedelta(0), **fields):
        usual = {"feed": "north", "label": "drone", "score": 0.9, "started_at": datetime.now(UTC) - age}
        event = Event(id=id, **usual | fields)
        self._commit([revise(event)])
        return event

    def archived(self, id, **fields):
        event = self.event(id, closed=True, **fields)
        event.evidence.CopyFrom(stored_evidence(self.bucket, id))
        self._commit(revise_evidence(event, event.evidence))
        event.revision = 2
        Records(self.bucket).save(event)
        return event

    def _commit(self, commands):
        self._leases.commit(*self._leases.held.values(), commands)
