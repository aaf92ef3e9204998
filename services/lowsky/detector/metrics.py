"""The detector service's metrics. A `model` label is always a bundle's name, never a caller's text."""

from prometheus_client import Counter, Gauge, Histogram

REPLICAS = Gauge("lowsky_detector_replicas", "Running replicas.", ["model"])
QUEUED_CALLS = Gauge("lowsky_detector_queued_calls", "Calls that are waiting or being answered.", ["model"])
REFUSALS = Counter("lowsky_detector_refusals", "Calls that were refused, by gRPC status.", ["code"])
BATCH_REGIONS = Histogram(
    "lowsky_detector_batch_regions",
    "Regions in each batch that a replica ran.",
    buckets=[2**power for power in range(10)],
)
CALL_SECONDS = Histogram(
    "lowsky_detector_call_seconds",
    "From a call's arrival to its answer.",
    buckets=[0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
)
