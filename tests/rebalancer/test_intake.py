"""The journal follows the cluster through duplicates, gaps, restarts and second watchers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from roost.bus.ports import Undecodable
from roost.domain.events import (
    Deleted,
    ExecutorStatus,
    ListEnded,
    ListStarted,
    Upserted,
    WatcherStatus,
)
from roost.domain.facts import Node
from roost.journal.entries import Configured, Desynced
from roost.rebalancer.progress import SOURCES_KEPT
from tests.rebalancer.rig import Rig
from tests.support.hub import HEARTBEAT, Source, away_from_home, configured, full_list


def nodes(rig):
    return rig.core.state.cluster.keys("Node")


def kinds(changes):
    return [type(change) for change in changes]


def test_a_duplicate_is_dropped_even_after_a_restart():
    rig = Rig.listed()
    added = rig.watcher.stamp([Upserted(Node("c"))], rig.at)
    rig.read(added)
    rig.watch(Deleted("Node", "c"))
    rig.restart()
    assert rig.read(added) == []
    assert nodes(rig) == ["away", "home"]


def test_only_what_changes_something_is_journalled():
    rig = Rig.listed()
    unknown = [Deleted("Node", "never-seen"), Deleted("Gadget", "x"), ListStarted("Gadget")]
    assert rig.watch(*map(Upserted, rig.facts), HEARTBEAT, *unknown) == []
    assert rig.watch(WatcherStatus("1.35.0")) == [WatcherStatus("1.35.0")]


def test_a_changed_configuration_is_journalled_once():
    rig = Rig.listed()
    rig.configuration = configured(max_in_flight=3)
    assert kinds(rig.read([])) == [Configured]
    rig.restart()
    assert rig.read([]) == []


def test_the_end_of_a_list_deletes_what_it_did_not_name():
    rig = Rig.listed()
    home = rig.core.state.cluster.get("Node", "home")
    changes = rig.watch(ListStarted("Node"), Upserted(home), ListEnded("Node"))
    assert changes == [ListStarted("Node"), Deleted("Node", "away"), ListEnded("Node")]


def lose_a_message(rig):
    rig.watcher.number += 1
    return rig.watch(HEARTBEAT)


def restart_mid_list(rig):
    rig.watch(ListStarted("Node"))
    rig.restart()
    return rig.read([])


@pytest.mark.parametrize(
    "fault",
    [
        lose_a_message,
        restart_mid_list,
        lambda rig: rig.read([], lost="the bus has a new epoch"),
        lambda rig: rig.read([Undecodable(b"?", "malformed")] * 3),
        lambda rig: rig.read(rig.watcher.stamp([HEARTBEAT], 1e300)),
        lambda rig: rig.read(rig.watcher.stamp([Upserted(Node("c"))] * 3, rig.at + 1e8)),
        lambda rig: rig.read(rig.executor.stamp([ExecutorStatus(apply=False)], rig.at + 3600)),
    ],
)
def test_a_loss_stops_decisions_and_resends_commands_once_a_full_list_came(fault):
    rig = Rig.listed()
    [command] = rig.decide()
    assert kinds(fault(rig)) == [Desynced]
    rig.wait(4)
    assert len(rig.resyncs) == 1
    assert "full list" in rig.waiting
    assert rig.resent == []
    rig.watch(*full_list(rig.facts))
    assert rig.waiting is None
    assert rig.resent == [command]


def test_a_clock_that_leaps_ahead_and_stays_there_is_followed():
    rig = Rig.listed()
    rig.at += 86400
    rig.wait(12)
    assert len(rig.resyncs) == 1
    rig.watch(*full_list(rig.facts))
    assert (rig.waiting, rig.core.time(rig.now)) == (None, rig.at)


def test_a_list_with_a_hole_deletes_nothing():
    rig = Rig.listed()
    rig.watch(ListStarted("Node"))
    rig.watcher.number += 2
    rig.watch(ListEnded("Node"))
    assert nodes(rig) == ["away", "home"]
    assert not rig.core.state.complete


def test_an_unanswered_resync_is_repeated_ever_more_slowly():
    rig = Rig.listed()
    lose_a_message(rig)
    rig.wait(15)
    assert len(rig.resyncs) == 2
    rig.wait(29)
    assert len(rig.resyncs) == 2
    rig.wait(1)
    assert len(rig.resyncs) == 3


def test_no_resync_is_asked_while_a_slow_first_list_is_on_its_way():
    rig = Rig()
    rig.beat()
    for event in full_list(away_from_home()):
        rig.watch(event)
        rig.wait(60 if event == ListStarted("Pod") else 1)
    assert rig.waiting is None
    assert rig.resyncs == []


def test_no_resync_is_asked_for_a_kind_that_the_watcher_may_not_list():
    rig = Rig()
    rig.watch(*[event for event in full_list([]) if event.kind != "Job"])
    rig.wait(60, lambda: rig.watch(WatcherStatus("1.34.3", {"Job": "forbidden"})))
    assert rig.resyncs == []
    assert rig.waiting == "the watcher cannot watch Job: forbidden"


def test_an_old_watcher_cannot_undo_what_its_successor_saw():
    rig = Rig.listed()
    new = Source("watcher-2")
    rig.watch(*full_list(rig.facts), Deleted("Node", "away"), HEARTBEAT, source=new)
    assert rig.watch(Upserted(Node("away", cordoned=True)), *full_list([])) == []
    assert nodes(rig) == ["home"]
    assert rig.waiting is None
    assert rig.resyncs == []


def test_the_old_watcher_counts_again_when_its_successor_dies():
    rig = Rig.listed()
    rig.watch(ListStarted("Node"), source=Source("watcher-2"))
    rig.wait(25)
    assert len(rig.resyncs) == 1
    rig.watch(*full_list(rig.facts))
    assert rig.waiting is None


def test_a_second_cluster_is_refused_until_the_name_is_retired():
    rig = Rig.listed()
    other = Source("watcher-9", uid="uid-2")
    assert rig.watch(*full_list([Node("stranger")]), source=other) == []
    assert rig.core.refused_uid(rig.now) == "uid-2"
    assert rig.waiting is None

    rig.journal += rig.core.retire("retired by ana", rig.now)
    assert rig.watch(*full_list(rig.facts), HEARTBEAT) == []
    assert (nodes(rig), rig.waiting) == ([], "it is retired")

    rig.watch(HEARTBEAT, source=other)
    assert len(rig.resyncs) == 1
    rig.watch(*full_list([Node("stranger")]), source=other)
    assert (nodes(rig), rig.waiting) == (["stranger"], None)
    rig.watch(HEARTBEAT)
    assert rig.core.refused_uid(rig.now) == "uid-1"


def test_a_retired_cluster_rejoins_when_its_watcher_starts_again():
    rig = Rig.listed()
    rig.core.retire("by mistake", rig.now)
    rig.watch(*full_list(rig.facts), HEARTBEAT, source=Source("watcher-2"))
    assert rig.waiting is None


def test_sources_are_bounded_and_the_watcher_is_never_forgotten():
    rig = Rig.listed()
    for number in range(3 * SOURCES_KEPT):
        rig.executor = Source(f"executor-{number}")
        rig.execute(rig.core.state.book.executor)
    assert len(rig.core.progress.numbers) == SOURCES_KEPT
    assert rig.watch(HEARTBEAT) == []


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("abc"),
            st.sampled_from(["add", "cordon", "delete", "list"]),
            st.sampled_from(["none", "none", "lose", "repeat", "restart", "late clock"]),
            st.integers(0, 50),
        ),
        max_size=15,
    )
)
def test_a_picture_that_is_called_complete_is_the_truth(steps):
    truth = {"a": Node("a")}
    rig = Rig.listed(list(truth.values()))
    for name, action, fault, where in steps:
        if action == "list":
            events = full_list(truth.values())
        elif action == "delete":
            truth.pop(name, None)
            events = [Deleted("Node", name)]
        else:
            truth[name] = replace(Node(name), cordoned=action == "cordon")
            events = [Upserted(truth[name])]
        messages = rig.watcher.stamp(events, rig.at - (9 if fault == "late clock" else 0))
        cut = where % len(messages)
        rig.read(messages[:cut])
        if fault == "restart":
            rig.restart()
        rig.read(messages[{"lose": cut + 1, "repeat": 0}.get(fault, cut) :])
        rig.wait(2)
        if rig.waiting is None:
            assert dict(rig.core.state.cluster.of(Node)) == truth
    times = [entry.at for entry in rig.journal]
    assert times == sorted(times)
    rig.watch(*full_list(truth.values()))
    assert rig.waiting is None
