import random
import time

import pytest

from lowsky.bus.feeds import FeedRegistry, done, next_epoch
from lowsky.bus.leases import FencedError, Leases
from lowsky.bus.log import wake_archive
from tests.bus.feeds import add_feed


def settle(workers):
    for _ in range(3):
        for worker in workers:
            worker.renew()


@pytest.mark.parametrize("seed", range(5))
def test_feeds_are_shared_evenly_and_never_twice_as_workers_and_feeds_come_and_go(bus, seed):
    rng, feeds, workers = random.Random(seed), {}, [Leases(bus, "fusion", 600)]
    for step in range(40):
        move = rng.choice(["feed", "feed", "feed", "remove", "join", "leave"])
        if move == "feed":
            feeds[str(step)] = add_feed(bus, str(step))
        elif move == "remove" and feeds:
            bus.durable.srem("lowsky:todo:fusion", feeds.pop(rng.choice(sorted(feeds))))
        elif move == "join":
            workers.append(Leases(bus, "fusion", 600))
        elif len(workers) > 1:
            workers.pop(rng.randrange(len(workers))).leave()
        settle(workers)
        assert sorted(uid for worker in workers for uid in worker.held) == sorted(feeds.values())
        assert max(len(worker.held) for worker in workers) == -(-len(feeds) // len(workers))


@pytest.mark.parametrize("seed", range(5))
def test_a_sites_feeds_stay_together_and_still_through_every_change(bus, seed):
    rng, sites, workers = random.Random(seed), {}, [Leases(bus, "fusion", 600)]
    for step in range(40):
        move, site = (
            rng.choice(["feed", "feed", "update", "join", "leave"]),
            rng.choice(["a", "b", "c", "", ""]),
        )
        if move == "feed":
            sites[add_feed(bus, str(step), site)] = site
        elif move == "update" and sites:
            record = rng.choice(FeedRegistry(bus).all())
            FeedRegistry(bus).update(record.feed.id, lambda record, site=site: setattr(record, "site", site))
            sites[record.uid] = site
        elif move == "join":
            workers.append(Leases(bus, "fusion", 600))
        elif len(workers) > 1:
            workers.pop(rng.randrange(len(workers))).leave()
        settle(workers)
        assert sorted(uid for worker in workers for uid in worker.held) == sorted(sites)
        for name in {*sites.values()} - {""}:
            assert sum(any(sites[uid] == name for uid in worker.held) for worker in workers) == 1
        settled = bus.durable.hgetall("lowsky:leases:fusion")
        settle(workers)
        assert bus.durable.hgetall("lowsky:leases:fusion") == settled


def test_sites_are_shared_out_whole_and_other_stages_ignore_them(bus):
    for name in ("a1", "a2", "b1", "b2"):
        add_feed(bus, name, site=name[0])
    fusions, decoders = ([Leases(bus, stage, 600) for _ in range(4)] for stage in ("fusion", "decoder"))
    settle(fusions + decoders)
    assert sorted(len(worker.held) for worker in fusions) == [0, 0, 2, 2]
    assert [len(worker.held) for worker in decoders] == [1] * 4


def test_a_commit_for_several_feeds_needs_every_lease(bus):
    kept, lost, worker = add_feed(bus, "a"), add_feed(bus, "b"), Leases(bus, "fusion", 600)
    worker.renew()
    bus.durable.hdel("lowsky:leases:fusion", lost)
    with pytest.raises(FencedError):
        worker.commit_for([worker.held[kept], worker.held[lost]], [next_epoch(kept)])
    assert worker.commit(worker.held[kept], [next_epoch(kept)]) == [1]


def test_an_owner_that_was_away_is_fenced_out(bus):
    uid, old, new = add_feed(bus, "north"), Leases(bus, "fusion", 0.05), Leases(bus, "fusion", 600)
    old.renew()
    stale = old.held[uid]
    time.sleep(0.1)
    new.renew()
    with pytest.raises(FencedError):
        old.commit(stale, [next_epoch(uid)])
    assert new.commit(new.held[uid], [next_epoch(uid)]) == [1]
    old.renew()
    assert stale.lost and not old.held


def test_a_lease_that_comes_back_has_a_new_token(bus):
    uid, worker = add_feed(bus, "north"), Leases(bus, "fusion", 600)
    worker.renew()
    first = worker.held[uid]
    bus.durable.delete("lowsky:leases:fusion")
    worker.renew()
    assert first.lost and not worker.held[uid].lost
    with pytest.raises(FencedError):
        worker.commit(first, [])


def test_pinned_feeds_stay_where_they_are(bus):
    uids, first, second = (
        {add_feed(bus, name) for name in "ab"},
        Leases(bus, "fusion", 600),
        Leases(bus, "fusion"),
    )
    for _ in range(3):
        first.renew(pinned=uids)
        second.renew()
    assert set(first.held) == uids and not second.held


def test_an_update_reaches_the_holder(bus):
    uid, worker = add_feed(bus, "north"), Leases(bus, "decoder", 600)
    worker.renew()
    lease = worker.held[uid]
    FeedRegistry(bus).update("north", lambda record: setattr(record.feed, "model", "night"))
    worker.renew()
    assert (lease.record.feed.model, lease.lost) == ("night", False)


def test_a_feed_that_is_done_is_let_go_and_one_that_is_woken_meanwhile_is_taken(bus):
    first, second, worker = add_feed(bus, "a"), add_feed(bus, "b"), Leases(bus, "archive", 600)
    worker.renew()
    worker.commit(worker.held[first], [done("archive", first)])
    worker.renew()
    assert set(worker.held) == {second}
    worker.commit(worker.held[second], [done("archive", second), *wake_archive(first)])
    worker.renew()
    assert set(worker.held) == {first}


def test_a_dead_workers_feeds_are_taken_in_one_round(bus):
    uids = {add_feed(bus, str(number)) for number in range(12)}
    dead, *others = (Leases(bus, "fusion", 600) for _ in range(4))
    settle([dead, *others])
    name = next(iter(dead.held.values())).holder.split()[0]
    bus.durable.zadd("lowsky:workers:fusion", {name: 0})
    for worker in others:
        worker.renew()
    assert [len(worker.held) for worker in others] == [4, 4, 4]
    assert {uid for worker in others for uid in worker.held} == uids


def test_all_the_feeds_are_read_once_after_a_change_and_not_otherwise(bus):
    for number in range(12):
        add_feed(bus, str(number), site="a" * (number < 5))
    workers = [Leases(bus, "fusion", 600) for _ in range(4)]

    def readings():
        bus.durable.config_resetstat()
        settle(workers)
        return bus.durable.info("commandstats").get("cmdstat_smembers", {"calls": 0})["calls"]

    assert [readings(), readings()] == [1, 0]
    add_feed(bus, "new")
    assert [readings(), readings()] == [1, 0]
    workers.pop().leave()
    assert [readings(), readings()] == [1, 0]
