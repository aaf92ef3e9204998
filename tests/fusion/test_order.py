import random

import pytest

from lowsky.fusion.order import Order
from lowsky.v1.bus_pb2 import Parcel


@pytest.mark.parametrize("seed", range(20))
def test_a_file_gets_each_parcel_once_and_in_order_however_they_come(seed):
    rng, order, taken = random.Random(seed), Order(finite=True), []
    sent = [*range(30), *rng.choices(range(30), k=15)]
    rng.shuffle(sent)
    for now, sequence in enumerate(sent):
        order.add(Parcel(sequence=sequence), now)
        taken += [parcel.sequence for parcel in order.take(now)]
    assert taken == list(range(30)) and not order.has_gap


def test_a_live_feed_waits_a_tenth_of_a_second_for_a_gap():
    order = Order(finite=False)
    order.add(Parcel(sequence=1), 5.0)
    assert not list(order.take(5.09))
    assert [parcel.sequence for parcel in order.take(5.11)] == [1]
    order.add(Parcel(sequence=0), 5.2)
    assert not list(order.take(9.0))
