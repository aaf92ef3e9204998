import pytest
import redis

from lowsky.bus.chunks import Chunks, ChunkWriter, chunk_name
from lowsky.v1.bus_pb2 import Chunk

CHUNK = Chunk(packets=[{"data": b"packet"}])


def test_a_write_that_broke_is_repeated_before_more_is_gathered(bus, monkeypatch):
    def broken(*_, **__):
        raise redis.ConnectionError

    chunks, writer, ticks = Chunks(bus, "north"), ChunkWriter(bus), iter(range(9))

    def gather():
        yield from chunks.put(chunk_name(next(ticks)), CHUNK)

    with monkeypatch.context() as patch:
        patch.setattr(redis.client.Pipeline, "execute", broken)
        for _ in range(3):
            with pytest.raises(redis.ConnectionError):
                writer.write(gather())
    writer.write(gather())
    assert chunks.names_from_key(0) == [chunk_name(0), chunk_name(1)]
    assert chunks.get(chunk_name(0)) == CHUNK.SerializeToString()


def test_a_refused_write_is_reported_and_holds_up_no_other(bus):
    north, south, writer = Chunks(bus, "north"), Chunks(bus, "south"), ChunkWriter(bus)
    bus.media.set("lowsky:tape:north", "not an index")
    with pytest.raises(redis.ResponseError):
        writer.write([*north.put(chunk_name(0), CHUNK), *south.put(chunk_name(0), CHUNK)])
    writer.write(south.put(chunk_name(1), CHUNK))
    assert south.names_from_key(0) == [chunk_name(0), chunk_name(1)]
