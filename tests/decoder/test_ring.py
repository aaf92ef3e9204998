import av

from lowsky.core.footage import TICKS
from lowsky.decoder.ring import PACKET_OVERHEAD, SECONDS, RingTape


def fill(ring, times, connection="first"):
    for time in times:
        packet = av.Packet(1000)
        packet.pts, packet.is_keyframe = time * TICKS, time % 10 == 0
        ring.add(packet, connection)


def test_the_ring_is_bounded_in_time():
    fill(ring := RingTape(), range(1001))

    assert ring.key_times() == list(range(1000 - SECONDS, 1001, 10))


def test_the_ring_is_bounded_in_bytes():
    fill(ring := RingTape(max_bytes=25 * (1000 + PACKET_OVERHEAD)), range(100))

    assert ring.key_times() == [80, 90]


def test_an_outage_does_not_age_the_footage_before_it():
    fill(ring := RingTape(), range(20))
    fill(ring, range(3600, 3605), "second")

    assert ring.key_times() == [0, 10, 3600]


def test_a_reader_that_fell_behind_is_given_the_newest_key_frame():
    fill(ring := RingTape(), range(105))

    assert ring.take(95, patience=0, max_wait=60).number == 95
    assert ring.take(95, patience=0, max_wait=0).number == 100
    assert ring.take(3, patience=0, max_wait=60).number == 100
    assert ring.take(105, patience=0, max_wait=60) is None
