"""When the core decides, and when it sends a command again."""

import math

from msgspec.structs import replace

from roost.domain.events import CLOCK_ERROR_S, Outcome, Result, Upserted, WatcherStatus
from roost.domain.facts import Node
from roost.journal.entries import ExecutorLost, Paused
from roost.journal.snapshot import dump_state
from tests.rebalancer.rig import Rig
from tests.support.hub import ACTING, HEARTBEAT, away_from_home, evicted, full_list, replaced


def test_a_move_is_opened_on_the_api_servers_clock_and_followed_to_its_end():
    rig = Rig.listed()
    rig.now += 2
    [command] = rig.decide()
    assert rig.journal[-1].at == rig.at + 2
    assert (command.pod, command.to_node) == ("web-0", "home")
    rig.execute(evicted(command))
    rig.watch(*replaced(rig.facts, command))
    assert rig.decide() == []
    assert [step.state for step in rig.journal[-1].change.transitions] == ["landed"]


def test_planning_changes_nothing_until_the_round_is_accepted():
    rig = Rig.listed()
    before = dump_state(rig.core.state)
    refused = rig.core.plan(rig.now)
    assert dump_state(rig.core.state) == before
    rig.core.review()
    assert rig.core.plan(rig.now) == refused


def test_heartbeats_alone_make_no_round_due():
    rig = Rig.listed([Node("a")])
    rig.decide()
    rig.wait(100)
    assert rig.core.round_due_in(rig.now) == math.inf
    rig.watch(Upserted(Node("b")))
    assert rig.core.round_due_in(rig.now) == 0


def test_time_alone_ends_a_move_that_no_executor_answers():
    rig = Rig.listed()
    rig.decide()
    assert rig.core.round_due_in(rig.now) == 90
    rig.wait(90)
    assert [step.state for step in rig.core.plan(rig.now).change.transitions] == ["expired"]


def test_an_old_last_message_does_not_look_fresh():
    rig = Rig.listed()
    last_words = rig.watcher.stamp([HEARTBEAT], rig.at)
    rig.restart()
    rig.read(last_words)
    rig.wait(3, rig.silence)
    assert rig.waiting == "no recent heartbeat from the watcher"
    assert rig.decide() == []
    rig.beat()
    assert len(rig.decide()) == 1


def test_a_backlog_does_not_look_fresh_however_fast_it_is_read():
    rig = Rig()
    rig.now += 3600
    rig.watch(*full_list(away_from_home()), lag=4)
    for lag in (3, 2, 1, 0):
        rig.at += 5
        rig.watch(HEARTBEAT, lag=lag)
        assert rig.waiting is not None


def test_a_busy_cluster_is_decided_though_its_lag_is_never_zero():
    rig = Rig.listed()
    rig.wait(60, lambda: rig.watch(HEARTBEAT, HEARTBEAT, lag=3))
    assert rig.waiting is None


def test_falling_seconds_behind_stops_decisions():
    rig = Rig.listed()
    rig.wait(7, lambda: rig.watch(HEARTBEAT, lag=1000))
    assert rig.waiting == "catching up with the bus"


def test_a_heartbeat_that_was_held_up_before_the_bus_is_not_fresh():
    rig = Rig.listed()
    held_up = rig.watcher.stamp([HEARTBEAT], rig.at)
    rig.wait(300, rig.silence)
    rig.read(held_up)
    assert rig.waiting == "no recent heartbeat from the watcher"


def test_a_frozen_rebalancer_neither_decides_nor_sends_on_waking():
    rig = Rig.listed()
    [command] = rig.decide()
    rig.now += 30
    assert rig.core.sendable([rig.core.addressed(command)], rig.now) == []
    rig.core.review()
    assert rig.core.plan(rig.now) is None


def test_a_command_held_back_by_a_long_round_goes_once_the_bus_is_read_again():
    rig = Rig.listed()
    entry = rig.core.plan(rig.now)
    [move] = entry.change.opened
    rig.now, rig.at = rig.now + 8, rig.at + 8
    rig.core.accept(entry, rig.now)
    assert rig.core.sendable([rig.core.addressed(move.command)], rig.now) == []
    rig.beat()
    assert rig.resent == [move.command]


def test_a_watch_problem_stops_decisions():
    rig = Rig.listed()
    rig.watch(WatcherStatus("1.34.3", {"Pod": "the connection broke"}))
    assert rig.decide() == []
    rig.beat()
    assert len(rig.decide()) == 1


def test_a_clock_that_is_set_back_holds_the_cluster_until_it_has_caught_up():
    rig = Rig.listed()
    rig.at -= 200
    rig.wait(100)
    assert rig.waiting.startswith("the cluster's clock went back")
    rig.wait(100)
    assert rig.waiting is None


def test_hours_of_drift_between_the_clocks_do_not_age_heartbeats():
    rig = Rig.listed([Node("a")])
    for _ in range(5000):
        rig.now, rig.at = rig.now + 4.002, rig.at + 4
        rig.watch(HEARTBEAT)
    assert abs(rig.core.time(rig.now) - rig.at) < 0.1


def test_a_silent_executor_is_lost_and_then_nothing_opens():
    rig = Rig.listed()
    rig.wait(25, lambda: rig.watch(HEARTBEAT))
    assert [entry.change for entry in rig.journal].count(ExecutorLost()) == 1
    assert rig.decide() == []
    rig.execute(ACTING)
    assert len(rig.decide()) == 1


def test_an_outage_of_the_bus_does_not_lose_the_executor():
    rig = Rig.listed()
    rig.wait(60, rig.silence)
    assert rig.core.state.book.executor == ACTING


def test_a_command_is_resent_until_its_outcome_comes():
    rig = Rig.listed()
    [command] = rig.decide()
    rig.wait(4)
    assert rig.resent == []
    rig.wait(6)
    assert rig.resent == [command, command]
    refusal = Outcome(command.move, Result.REFUSED, "pdb")
    assert rig.execute(refusal, refusal) == [refusal]
    rig.wait(20)
    assert len(rig.resent) == 2


def test_an_expired_or_paused_command_is_not_resent():
    expired, paused = Rig.listed(), Rig.listed()
    expired.decide()
    expired.restart()
    expired.at += 61
    paused.decide()
    paused.core.operate(Paused("ana"), paused.now)
    for rig in (expired, paused):
        rig.wait(10)
        assert (rig.waiting, rig.resent) == (None, [])


def test_a_command_is_not_resent_once_the_policy_turns_predictive():
    rig = Rig.listed()
    assert rig.decide()
    predictive = replace(rig.configuration.policy, dry_run=True)
    rig.configuration = replace(rig.configuration, policy=predictive)
    rig.wait(10)
    assert (rig.waiting, rig.resent) == (None, [])


def test_an_eviction_dated_after_its_own_report_counts_from_now():
    rig = Rig.listed()
    [command] = rig.decide()
    rig.execute(Outcome(command.move, Result.EVICTED, evicted_at=rig.at + 1e8))
    rig.decide()
    assert rig.core.state.book.evictions[command.move].at == rig.at + CLOCK_ERROR_S
