"""The worker behind `descheduler`, with a scripted edge: what it logs, and when it ends."""

import asyncio

import pytest
from structlog.testing import capture_logs

from roost.bus.memory import MemoryBus
from roost.compat import deciding
from roost.domain.errors import UnavailableError
from roost.rebalancer import core
from tests.rebalancer.fleet import Edge, running
from tests.support.hub import HEARTBEAT, away_from_home, configured, full_list


@pytest.fixture
async def edge():
    bus = MemoryBus()
    edge = Edge(bus.edge(deciding.CLUSTER), deciding.CLUSTER, away_from_home("api"))
    edge.decider = deciding.Decider(bus, configured, frozenset())
    async with running(edge.run()):
        yield edge


async def test_the_log_tells_each_step_and_nothing_of_the_service(edge):
    with capture_logs() as log:
        run = asyncio.create_task(edge.decider.run_to_rest(200))
        await edge.carry_out(await edge.command())
        await run
    assert log[0].pop("downtime") and "--surge" in log[0].pop("downtime_advice")
    assert [(line.pop("event"), sorted(line.keys() - {"log_level"})) for line in log] == [
        ("move planned", ["detail", "from_node", "move", "pod", "strategy", "to_node"]),
        ("move evicted", ["detail", "move", "pod"]),
        ("move landed", ["detail", "move", "pod"]),
        ("at rest", ["ended", "evicted", "held", "open"]),
    ]
    assert (log[-1]["evicted"], log[-1]["ended"]) == (1, {"landed": 1})


async def test_nothing_is_decided_before_the_executor_is_heard():
    bus = MemoryBus()
    watcher = Edge(bus.edge(deciding.CLUSTER), deciding.CLUSTER, []).watcher
    await watcher.publish(full_list(away_from_home("api")))
    ended = asyncio.create_task(deciding.Decider(bus, configured, frozenset()).run_to_rest(3))
    while not ended.done():
        await watcher.publish([HEARTBEAT])
        await asyncio.sleep(0.1)
    with pytest.raises(UnavailableError, match="nothing was decided"):
        await ended


async def test_a_round_that_outlasts_max_run_evicts_nothing(edge, monkeypatch):
    def run_out_of_time(*given, decide=core.decide):
        edge.decider._tenure.deadline = 0
        return decide(*given)

    monkeypatch.setattr(core, "decide", run_out_of_time)
    with capture_logs() as log:
        await edge.decider.run_to_rest(200)
    assert [line["event"] for line in log] == ["move planned", "stopped at --max-run"]
    assert not edge.bus.command_log.records
