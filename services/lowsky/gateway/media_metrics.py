"""What the media Redis says of its memory, as metrics."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from lowsky.bus.connection import Bus, BusError


class MediaMetrics(Collector):
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    def collect(self) -> Iterator[Metric]:
        try:
            memory = self._bus.media_memory()
        except BusError:
            return
        yield GaugeMetricFamily("lowsky_media_memory_bytes", "What the media Redis uses.", memory.used)
        yield GaugeMetricFamily("lowsky_media_memory_limit_bytes", "What it may use.", memory.limit)
        yield CounterMetricFamily("lowsky_media_evicted_keys", "Dropped for want of room.", memory.evicted)
