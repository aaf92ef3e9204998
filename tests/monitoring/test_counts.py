from prometheus_client import REGISTRY

from lowsky.fusion import counts
from lowsky.fusion.bulletin import Bulletin
from lowsky.v1.bus_pb2 import Checkpoint
from lowsky.v1.events_pb2 import Event


def test_an_event_counts_once_however_often_it_is_revised():
    def read():
        of_feed = [f"lowsky_feed_{each}_total" for each in ("events", "alerts")]
        return [
            *(REGISTRY.get_sample_value(name, {"feed": "counted"}) for name in of_feed),
            REGISTRY.get_sample_value("lowsky_closed_events_total", {"label": "airship"}),
        ]

    counts.begin_feed("counted")
    counts.expect_labels(["airship"])
    assert read() == [0, 0, 0]
    bulletin, known = Bulletin(Checkpoint()), {"id": "a", "feed": "counted"}
    for news in [{}, {"label": "airship"}, {"alert_time": 1}, {"severity": "high"}, {"closed": True}]:
        known |= news
        bulletin.note(Event(**known), 1).latest = Event(**known)
        bulletin.review(0)
    assert read() == [1, 1, 1]
    counts.end_feed("counted")
    assert read() == [None, None, 1]
