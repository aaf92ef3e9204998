from lowsky.bus.chunks import Chunks, ChunkWriter, chunk_name
from lowsky.bus.connection import Bus
from lowsky.core.deployment import Deployment
from lowsky.gateway.media_metrics import MediaMetrics
from lowsky.v1.bus_pb2 import Chunk

EVICTED = "lowsky_media_evicted_keys_total"


def samples(bus):
    return {s.name: s.value for family in MediaMetrics(bus).collect() for s in family.samples}


def test_evicted_footage_is_counted(bus):
    before, chunks = samples(bus), Chunks(bus, "north")
    limit = before["lowsky_media_memory_bytes"] + 2_000_000
    usual = bus.media.config_get("maxmemory", "maxmemory-policy")
    bus.media.config_set("maxmemory", limit, "maxmemory-policy", "volatile-lru")
    try:
        for ticks in range(100):
            ChunkWriter(bus).write(chunks.put(chunk_name(ticks), Chunk(packets=[{"data": bytes(100_000)}])))
        after = samples(bus)
    finally:
        bus.media.config_set(*(word for setting in usual.items() for word in setting))
    lost = sum(chunks.get(chunk_name(ticks)) is None for ticks in range(100))
    assert after[EVICTED] - before[EVICTED] >= lost > 0
    assert after["lowsky_media_memory_limit_bytes"] == limit


def test_a_media_redis_that_refuses_leaves_the_scrape_standing(redis_url):
    wrong = redis_url.replace("secret", "wrong")
    assert samples(Bus(Deployment(redis_url=wrong, media_redis_url=wrong))) == {}
