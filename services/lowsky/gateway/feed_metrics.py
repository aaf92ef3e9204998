"""The live feeds' statuses, as metrics. They come from the gateway, so a feed with no worker has them."""

import json
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from lowsky.bus.connection import BusError
from lowsky.bus.feeds import FeedRegistry
from lowsky.v1.feeds_pb2 import FEED_KIND_UPLOADED, FEED_STATE_FINISHED, FEED_STATE_RUNNING

FAULTS = ("covered", "blinded", "knocked")


class FeedMetrics(Collector):
    def __init__(self, registry: FeedRegistry) -> None:
        self._registry = registry

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = self._feeds()
        except BusError:
            gauges = []
        yield from gauges
        yield GaugeMetricFamily("lowsky_redis_up", "Whether the durable Redis answers.", bool(gauges))

    def _feeds(self) -> list[GaugeMetricFamily]:
        up = GaugeMetricFamily("lowsky_feed_up", "Whether its frames are coming.", labels=["feed", "profile"])
        faults = GaugeMetricFamily("lowsky_camera_fault", "Whether it has this.", labels=["feed", "fault"])
        live = [record for record in self._registry.all() if record.feed.kind != FEED_KIND_UPLOADED]
        for record, status in zip(live, self._registry.statuses([each.uid for each in live]), strict=True):
            if status.state == FEED_STATE_FINISHED:  # its address turned out to be a file
                continue
            feed, profile = record.feed.id, json.loads(record.settings_json)["profile"]
            up.add_metric([feed, profile], status.state == FEED_STATE_RUNNING)
            for fault in FAULTS:
                faults.add_metric([feed, fault], status.camera_fault == fault)
        return [up, faults]
