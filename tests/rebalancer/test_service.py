"""The running rebalancer: from events to commands, through restarts, rivals and outages."""

import asyncio
import threading
import time
from types import SimpleNamespace

import msgspec
import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from roost.bus.memory import MemoryBus
from roost.domain.errors import UnavailableError
from roost.domain.events import ExecutorStatus, Upserted
from roost.domain.facts import Node
from roost.rebalancer import core, service
from roost.store import tables
from roost.store.address import locate
from roost.store.history import load_state
from roost.store.ownership import Ownership
from roost.store.requests import Action, submit
from roost.store.schema import open_database
from tests.rebalancer.fleet import Fleet
from tests.store.journals import rows
from tests.support.hub import configured
from tests.support.manifests import node
from tests.support.planning import facts_of
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(service, "POLL_S", 0.1)
    monkeypatch.setattr(service, "RIVAL_SILENT_S", 0.2)
    monkeypatch.setattr(core, "LIST_PAUSE_S", 0.2)


@pytest.fixture
async def fleet(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as db, Fleet(db) as fleet:
        yield fleet


@pytest.fixture
async def on_postgres(postgres_url, tmp_path):
    address = locate(postgres_url, tmp_path)
    async with open_database(address, migrate=True) as db, Fleet(db) as fleet:
        yield fleet


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"roost_{name}", labels)


def churn():
    return Upserted(Node("churn", labels={"at": str(time.time())}))


async def ask(fleet, action, cluster):
    await submit(fleet.database, action, cluster, "ana", "an incident", time.time())


async def test_a_pod_goes_home_and_the_metrics_say_so(fleet):
    edge = await fleet.join("metered", "api", "web")
    async with fleet.rebalancer(lambda *_: configured(max_in_flight=1)):
        command = await edge.command()
        view = await fleet.until_status("metered", lambda view: view.moving)
        assert (view.mode, view.fresh, view.misplaced, view.pods) == ("apply", True, 2, 2)
        assert metric("held_pods", cluster="metered", reason="waiting") == 1
        await edge.carry_out(command)
        await edge.carry_out(await edge.command(2))
        await fleet.until_status("metered", lambda view: not view.misplaced)
        assert metric("held_pods", cluster="metered", reason="waiting") == 0
    assert await fleet.states() == ["landed", "landed"]
    assert metric("moves_total", cluster="metered", end="landed") == 2
    assert metric("misplaced_pods", cluster="metered") is None
    assert (edge.resyncs, await rows(fleet.database, tables.outbox)) == (0, [])


async def test_a_restart_goes_on_from_its_snapshot_with_the_same_move(fleet):
    edge = await fleet.join("prod")
    async with fleet.rebalancer(snapshot_entries=10):
        command = await edge.command()
        await eventually(lambda: rows(fleet.database, tables.snapshots))
    sent = len(edge.evictions)
    async with fleet.rebalancer():
        await eventually(lambda: len(edge.evictions) > sent, "the command again")
        await edge.carry_out(command)
        await fleet.until_states("landed")
    assert (edge.moves, edge.resyncs) == ([command], 0)


async def test_old_entries_are_pruned_while_it_runs(fleet):
    edge = await fleet.join("prod")
    async with fleet.rebalancer(retention_s=0.1, snapshot_entries=1):
        await edge.command()

        async def pruned():
            await edge.watcher.publish([churn()])
            return not any(
                "Round" in row.type for row in await rows(fleet.database, tables.journal)
            )

        await eventually(pruned)
    assert (await load_state(fleet.database, "prod")).state.book.open


async def test_a_fleet_pause_binds_a_cluster_that_joins_later_until_it_is_resumed(fleet):
    await ask(fleet, Action.PAUSE, None)
    async with fleet.rebalancer():
        edge = await fleet.join("late")
        view = await fleet.until_status("late", lambda view: view.held == {"paused": 1})
        assert (view.mode, view.paused) == ("paused", "paused by ana: an incident")
        assert edge.evictions == []
        await ask(fleet, Action.RESUME, "late")
        await edge.command()
    journalled = [row.type for row in await rows(fleet.database, tables.journal)]
    assert [kind for kind in journalled if kind in ("Paused", "Resumed")] == ["Paused", "Resumed"]


async def test_a_retired_cluster_is_emptied_though_its_edge_goes_on(fleet):
    await fleet.join("old")
    async with fleet.rebalancer(lambda *_: configured(apply=False)):
        await fleet.until_status("old", lambda view: view.held == {"dry-run": 1})
        await ask(fleet, Action.RETIRE, "old")
        await fleet.until_status("old", lambda view: view.mode == "retired" and not view.pods)
    assert await rows(fleet.database, tables.placements) == []


async def test_the_fleet_cap_lets_one_cluster_move_after_another(fleet):
    edges = [await fleet.join(name) for name in "abc"]
    async with fleet.rebalancer(fleet_max_in_flight=1):
        for done in range(3):
            edge = await eventually(lambda: next((e for e in edges if e.moves), None))
            await fleet.until_states(*["landed"] * done, "planned")
            edges.remove(edge)
            assert not any(other.moves for other in edges)
            await edge.carry_out(edge.moves[0])


async def test_steering_that_is_down_shows_in_the_status_a_metric_and_the_log(fleet):
    edge = await fleet.join("prod", "a", "b")
    edge.status = ExecutorStatus(apply=True, steering=True)
    edge.facts += facts_of([node(f"n{number}") for number in range(300)])
    with capture_logs() as logs:
        async with fleet.rebalancer():
            for count in (1, 2):
                await edge.carry_out(await edge.command(count), landing="away")
            await fleet.until_status("prod", lambda view: view.steering_down)
            assert metric("steering_down", cluster="prod") == 1
            await ask(fleet, Action.RESUME, "prod")
            await fleet.until_status("prod", lambda view: not view.steering_down)
            assert metric("steering_down", cluster="prod") == 0
    said = [each["event"].partition(":")[0] for each in logs if "steering" in each["event"]]
    assert said == ["steering is down", "steering is tried again"]


async def test_each_step_and_the_breaker_are_queued_for_each_receiver(fleet, monkeypatch):
    monkeypatch.setattr(service, "run_notifier", lambda *_: asyncio.Event().wait())
    edge = await fleet.join("prod", "a", "b", "c")
    receivers = [SimpleNamespace(name=name) for name in ("slack", "webhook")]
    async with fleet.rebalancer(receivers=receivers):
        for count in (1, 2, 3):
            await edge.carry_out(await edge.command(count), landing="away")
        await fleet.until_status("prod", lambda view: view.breaker_open)
        await ask(fleet, Action.RESUME, "prod")
        await fleet.until_status("prod", lambda view: not view.breaker_open)
    queued = await rows(fleet.database, tables.outbox)
    for receiver in ("slack", "webhook"):
        types = [msgspec.json.decode(r.body)["type"] for r in queued if r.receiver == receiver]
        assert sorted(types[:9]) == sorted(["move.planned", "move.evicted", "move.missed"] * 3)
        assert types[9:] == ["breaker.opened", "breaker.closed"]


async def test_an_undecodable_message_is_set_aside_without_its_content(fleet):
    edge = await fleet.join("garbled")
    async with fleet.rebalancer():
        command = await edge.command()
        await edge.bus.append([b'{"event": {"type": "hunter2"}}'])
        await eventually(lambda: edge.resyncs)
        await edge.carry_out(command)
        await fleet.until_states("landed")
    [row] = await rows(fleet.database, tables.set_aside)
    assert "hunter2" not in repr(row)
    assert "$.event.type" in row.error
    assert metric("undecodable_messages_total", cluster="garbled") == 1


async def test_a_broken_or_busy_cluster_delays_no_other(fleet, monkeypatch):
    busy, release, decide = threading.Semaphore(0), threading.Event(), core.decide

    def slow_or_broken(state, *arguments):
        names = {pod.name for pod in state.cluster.pods.values()}
        if "huge-0" in names:
            busy.release()
            release.wait()
        assert "broken-0" not in names
        return decide(state, *arguments)

    monkeypatch.setattr(core, "decide", slow_or_broken)
    await fleet.join("broken", "broken")
    for number in range(8):
        await fleet.join(f"huge-{number}", "huge")
    try:
        async with fleet.rebalancer():
            for _ in range(8):
                await eventually(lambda: busy.acquire(blocking=False), "a round to start")
            edge = await fleet.join("sound")
            await edge.carry_out(await edge.command())
            await fleet.until_states("landed")
            assert metric("cluster_fresh", cluster="broken") == 0
    finally:
        release.set()


async def test_a_rebalancer_deposed_in_mid_round_stores_and_sends_nothing(fleet, monkeypatch):
    deciding, deposed, decide = threading.Event(), threading.Event(), core.decide
    gave_up, take_back = asyncio.Event(), asyncio.Event()

    def frozen(*arguments):
        deciding.set()
        deposed.wait(60)
        return decide(*arguments)

    async def outlast(ownership, real=service._outlast_rival):
        gave_up.set()
        await take_back.wait()
        await real(ownership)

    monkeypatch.setattr(core, "decide", frozen)
    monkeypatch.setattr(service, "_outlast_rival", outlast)
    edge = await fleet.join("prod")
    async with fleet.rebalancer():
        await eventually(deciding.is_set)
        await Ownership.claim(fleet.database, "prod")
        deposed.set()
        await gave_up.wait()
        assert (edge.evictions, await fleet.states()) == ([], [])
        take_back.set()
        await edge.command()


class FlakyBus(MemoryBus):
    failures = 2

    async def send(self, cluster, messages):
        if self.failures:
            self.failures -= 1
            raise UnavailableError("the broker is down")
        await super().send(cluster, messages)


async def test_a_command_waits_in_the_outbox_while_the_bus_is_down(fleet, monkeypatch):
    monkeypatch.setattr(core, "RESEND_S", 3600)
    fleet.bus = FlakyBus()
    edge = await fleet.join("prod")
    async with fleet.rebalancer():
        await edge.command()
    assert (fleet.bus.failures, await fleet.states()) == (0, ["planned"])


async def test_an_outage_of_postgres_loses_nothing(on_postgres, postgres):
    fleet = on_postgres
    edge = await fleet.join("prod")
    async with fleet.rebalancer():
        command = await edge.command()
        await asyncio.to_thread(postgres.process.stop)
        await edge.carry_out(command)
        await eventually(lambda: not fleet.readiness.ready)
        await asyncio.to_thread(postgres.process.start)
        await eventually(lambda: fleet.readiness.ready)
        await fleet.until_states("landed")
    assert (edge.moves, edge.resyncs) == ([command], 0)


async def test_a_restored_backup_recovers_and_sends_no_stale_command(
    on_postgres, postgres, postgres_url
):
    fleet = on_postgres
    fleet.bus = FlakyBus()
    fleet.bus.failures = 10**6
    edge = await fleet.join("prod")
    async with fleet.rebalancer():
        await fleet.until_states("planned")
        backup = await asyncio.to_thread(postgres.dump, postgres_url)
        fleet.bus.failures = 0
        await edge.carry_out(await edge.command())
        await fleet.until_states("landed")
        edge.skew_s += 3600
        sent = len(edge.evictions)
        await asyncio.to_thread(postgres.restore, postgres_url, backup)
        await eventually(lambda: edge.resyncs)
        await fleet.until_states("landed")
    assert len(edge.evictions) == sent


async def test_a_running_edge_joins_an_empty_database_again(on_postgres, postgres, postgres_url):
    fleet = on_postgres
    empty = await asyncio.to_thread(postgres.dump, postgres_url)
    edge = await fleet.join("prod", "api", "web")
    async with fleet.rebalancer():
        await edge.carry_out(await edge.command())
        await fleet.until_states("landed", "planned")
        await asyncio.to_thread(postgres.restore, postgres_url, empty)
        await fleet.until_states("planned")
        await fleet.until_status("prod", lambda view: view.fresh and view.pods == 2)
