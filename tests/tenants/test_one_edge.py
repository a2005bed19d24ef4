"""What one edge sends cannot exhaust the hub, and a wrong clock holds its cluster only briefly."""

import gzip
import struct
import tracemalloc

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from msgspec.structs import replace

from roost.bus.codec import decode_event, encode
from roost.bus.kafka.unpacking import unpack
from roost.bus.ports import Undecodable
from roost.domain.events import Deleted, ExecutorStatus, ListStarted, Upserted, WatcherStatus
from roost.domain.facts import Namespace, Node
from roost.domain.pods import Pod, PodShape
from roost.domain.selectors import Requirement
from roost.journal.snapshot import dump_state
from roost.journal.state import State
from roost.kube.clock import ServerClock
from roost.rebalancer.allowance import BURST_S, Footprint, Throttle
from roost.rebalancer.core import Core
from roost.store.chain import Head, extend
from tests.rebalancer.rig import Rig
from tests.support.hub import (
    ACTING,
    HEARTBEAT,
    Source,
    away_from_home,
    evicted,
    full_list,
    replaced,
)

MIB = 2**20
DECADE = 10 * 365 * 86400


def bounded_rig(most_bytes):
    rig = Rig()
    rig.core, rig.facts = Core(State(), most_bytes=most_bytes), away_from_home()
    rig.watch(*full_list(rig.facts))
    rig.beat()
    return rig


def small(count):
    return [Namespace(f"n{number}") for number in range(count)]


def wide(number, values=5000):
    hosts = tuple(f"{number}-{each}" for each in range(values))
    shape = PodShape("odd", node_selector=(Requirement("k", "In", hosts),))
    return Pod(f"uid-{number}", f"wide-{number}", shape, node="away")


def test_a_cluster_past_its_memory_is_held_and_comes_back_when_it_has_shrunk():
    rig = bounded_rig(MIB)
    rig.watch(*map(Upserted, small(5000)))
    assert rig.waiting == "its objects take more than --max-cluster-memory (1Mi) allows"
    assert len(rig.core.state.cluster.of(Namespace)) < 2000 and not rig.core.state.complete
    rig.wait(20)
    rig.watch(*full_list(rig.facts + small(5000)))
    assert rig.resyncs and "--max-cluster-memory" in rig.waiting and rig.decide() == []
    rig.watch(*full_list(rig.facts + small(10)))
    assert rig.waiting is None and len(rig.decide()) == 1


def test_facts_that_are_gone_give_way_to_those_of_a_later_list():
    rig = bounded_rig(MIB)
    rig.watch(*map(Upserted, small(5000)))
    later = [Namespace(f"later-{number}") for number in range(10)]
    for _ in range(2):
        rig.watch(*full_list(rig.facts + later))
    assert rig.waiting is None and len(rig.core.state.cluster.of(Namespace)) == 10


@pytest.mark.parametrize(
    ("bound", "said"), [("MOST_NODES", "50 nodes"), ("MOST_FACTS", "50 objects")]
)
def test_the_number_of_facts_is_bounded(monkeypatch, bound, said):
    monkeypatch.setattr(f"roost.rebalancer.allowance.{bound}", 50)
    rig = Rig.listed()
    rig.watch(*(Upserted(Node(f"n{number}")) for number in range(100)))
    assert rig.waiting == f"it has more than {said}"


def test_a_tenants_large_objects_are_set_aside_before_they_reach_the_limit():
    rig = bounded_rig(4 * MIB)
    rig.watch(*(Upserted(wide(number)) for number in range(100)))
    assert 90 <= len(rig.core.state.cluster.aside["Pod"]) < 100
    assert len(rig.decide()) == 1


def test_the_hub_sets_aside_what_an_old_watcher_sends_whole():
    rig = Rig.listed()
    [change] = rig.watch(Upserted(wide(0, 50_000)))
    assert change.fact.aside.unknown == ("node_selector",)
    assert rig.watch(Upserted(wide(0, 50_000))) == []


@pytest.mark.parametrize(
    "facts",
    [lambda: small(2000), lambda: map(wide, range(10)), lambda: (wide(n, 1) for n in range(1000))],
    ids=["many small", "few large", "many shapes"],
)
def test_the_estimate_is_no_less_than_the_memory(facts):
    rig = Rig.listed()
    raw = [encode(each) for each in rig.watcher.stamp(list(map(Upserted, facts())), rig.at)]
    tracemalloc.start()
    try:
        rig.core.receive(list(map(decode_event, raw)), rig.now)
        taken = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert taken <= Footprint(rig.core.state.cluster, 0).bytes < 4 * taken


def test_the_running_estimate_agrees_with_a_fresh_one():
    rig = Rig.listed(away_from_home("web", "db"))
    one, two = wide(1, 9), wide(2, 9)
    twin = replace(one, uid="twin")
    for event in (
        *map(Upserted, (one, twin, two, replace(twin, shape=two.shape), replace(one, node="home"))),
        *(Deleted("Pod", uid) for uid in (two.uid, "twin")),
    ):
        rig.watch(event)
        assert rig.core._intake.footprint.bytes == Footprint(rig.core.state.cluster, 0).bytes
    rig.core.retire("a test", rig.now)
    assert rig.core._intake.footprint.bytes == 0


def test_a_list_that_never_ends_keeps_no_keys_of_what_is_gone():
    rig = Rig.listed()
    rig.watch(ListStarted("Namespace"))
    for fact in small(100):
        rig.watch(Upserted(fact), Deleted("Namespace", fact.key))
    assert rig.core._intake.listing["Namespace"] == set()


def test_a_burst_is_read_at_once_and_a_flood_at_the_rate():
    throttle = Throttle(100)
    throttle.spend(100 * BURST_S, 0, 1000)
    assert throttle.wait_s(1000) == 0
    throttle.spend(200, 0, 1000)
    assert throttle.wait_s(1000) == 2
    throttle.spend(1, 500 * 1024, 1002)
    assert throttle.wait_s(1002) == 5


@pytest.mark.parametrize(
    ("source", "event", "said"),
    [
        (Source("w" * 1000), HEARTBEAT, "source or cluster_uid is longer"),
        (Source("w"), WatcherStatus("1" * 500_000), "an outcome larger"),
    ],
)
def test_what_the_hub_would_keep_of_a_message_is_bounded(source, event, said):
    rig = Rig.listed()
    rig.read([decode_event(encode(*source.stamp([event], rig.at)))])
    [note] = rig.core.troubles.notes(rig.now)
    assert said in note.text and not list(rig.core.troubles.notes(rig.now + 200))


def batch(values, offset=0):
    builder = DefaultRecordBatchBuilder(2, 1, 0, -1, -1, 0, batch_size=2**30)
    for index, value in enumerate(values):
        builder.append(index, None, None, value, [])
    return struct.pack(">q", offset) + bytes(builder.build())[8:]


def test_a_batch_that_unpacks_to_too_much_is_refused_unopened():
    header = batch([b"{}" * 500] * 3)[:61]
    packed = gzip.compress(bytes(MIB)) * 900
    bomb = header[:8] + struct.pack(">i", 49 + len(packed)) + header[12:] + packed
    tracemalloc.start()
    try:
        records = list(unpack(bomb + batch([b"{}" * 500], 3)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert records == [(2, b""), (3, b"{}" * 500)] and peak < 10 * MIB
    refused = decode_event(b"")
    assert isinstance(refused, Undecodable) and "unpacks to over 2 MiB" in refused.why


def test_one_fetch_unpacks_only_so_many_batches():
    batches = [batch([bytes(800_000)] * 2, 2 * number) for number in range(20)]
    assert [offset for offset, _ in unpack(b"".join(batches))] == list(range(6))


def answering(rig):
    """Each second: heartbeats, and a list for each request."""
    answered = len(rig.resyncs)

    def beat():
        nonlocal answered
        rig.beat()
        if answered < len(rig.resyncs):
            answered = len(rig.resyncs)
            rig.watch(*full_list(rig.facts))

    return beat


def assert_recovers(rig, within_s=45):
    rig.wait(within_s, answering(rig))
    assert (rig.waiting, rig.core.time(rig.now)) == (None, rig.at)
    assert extend(Head(), rig.journal)[-1].at <= rig.at
    before = dump_state(rig.core.state)
    rig.restart()
    assert dump_state(rig.core.state) == before
    rig.wait(2)


@pytest.mark.parametrize("first", ["watcher", "executor", "another watcher"])
def test_a_first_message_from_the_far_future_does_not_hold_the_cluster(first):
    rig = Rig()
    rig.facts = away_from_home()
    source = {"watcher": rig.watcher, "executor": rig.executor}.get(first, Source("stray"))
    rig.read(source.stamp([ACTING if first == "executor" else HEARTBEAT], rig.at + DECADE))
    assert_recovers(rig)
    [command] = rig.decide()
    assert command.expires_at == rig.at + 60


def test_a_stray_watcher_that_took_over_from_the_future_gives_way_again():
    rig = Rig.listed()
    stray = Source("stray")
    for seconds in (0, 11):
        rig.read(stray.stamp([HEARTBEAT], rig.at + DECADE + seconds))
    assert rig.core.time(rig.now) > rig.at + DECADE
    assert_recovers(rig, 60)


def test_a_journal_that_is_dated_ahead_is_cured_and_keeps_what_is_left_of_each_wait():
    rig = Rig()
    rig.at += DECADE
    rig.facts = away_from_home("web", "db")
    rig.watch(*full_list(rig.facts))
    rig.beat()
    db, web = rig.decide()
    rig.execute(evicted(db), evicted(web))
    missed, slow = replaced(rig.facts, db, "away"), replaced(rig.facts, web)[:1]
    rig.watch(*missed, *slow)
    rig.decide()
    rig.facts = list(rig.core.state.cluster.all_facts())
    rig.restart()
    rig.at -= DECADE
    assert_recovers(rig)
    book = rig.core.state.book
    assert 250 < book.failures["default/Deployment/db"].until - rig.at <= 300
    assert list(book.open) == [web.move] and rig.decide() == []
    rig.wait(600)
    assert [command.pod for command in rig.decide()] == ["db-0-new"] and web.move not in book.open


def test_an_executor_whose_clock_is_far_ahead_does_not_date_the_journal():
    rig = Rig.listed()

    def beat():
        status = ExecutorStatus(apply=True, windows=(f"00:{int(rig.now) % 60:02}-24:00",))
        rig.read(rig.executor.stamp([status], rig.at + DECADE))
        rig.watch(HEARTBEAT)

    rig.wait(30, beat)
    assert rig.journal[-1].at <= rig.at


def test_a_backlog_of_old_heartbeats_does_not_set_the_time_back():
    rig = Rig.listed()
    began = rig.at
    rig.restart()
    for second in range(60):
        rig.now += 1
        rig.read(rig.watcher.stamp([HEARTBEAT], began - 5000 + second), lag=1000)
    assert not any(entry.sets_time_back for entry in rig.journal)


def test_an_edges_clock_comes_back_from_one_wrong_date():
    clock = ServerClock(lambda: 100.0)
    clock.observe("Mon, 01 Jan 2091 00:00:00 GMT", 100, 100)
    ahead = clock.now()
    clock.observe("Fri, 01 Jan 2027 00:00:00 GMT", 100, 100)
    assert ahead - clock.now() > 6 * DECADE
