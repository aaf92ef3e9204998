"""How far each reader is behind its stream."""

from prometheus_client import Gauge

LAG = Gauge(
    "lowsky_stream_lag_seconds", "The age of the entry that a stream's reader has reached.", ["stream"]
)
