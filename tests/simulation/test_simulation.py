"""Roost keeps its promises under every fault, and the seeds that say so really meet them all."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from roost.domain.events import Result
from roost.domain.moves import MoveState
from roost.journal.entries import Resumed
from roost.policy.model import DEFAULT_POLICY
from roost.rebalancer import worker
from tests.simulation.ambush import Blow, Step, pair
from tests.simulation.scenario import EVERY_OTHER_RULE
from tests.simulation.simulation import Simulation, simulate_all
from tests.simulation.test_planted_bugs import broken_rule, seeds_that
from tests.simulation.world import Fault

SEEDS = range(300)


@pytest.fixture(scope="module")
def tally():
    """Raises the first broken rule, with its seed."""
    return simulate_all(SEEDS)


def missing(tally, names):
    return [name for name in names if not tally[name]]


def test_every_seed_keeps_every_rule_and_comes_to_rest(tally):
    assert tally["seeds"] == len(SEEDS) < tally["evictions"] < tally["rounds replayed"]


def test_every_fault_occurs(tally):
    restores = ["restored from a snapshot", "restored from the journal"]
    assert missing(tally, [*Fault, *restores, "ledger conflict"]) == []


def test_the_worker_reads_ahead_outlasts_the_bus_and_declines(tally):
    assert (
        missing(tally, ["batch with a backlog", "hub found the bus down", "requests declined"])
        == []
    )


def resumes_on_anything(patch):
    patch.setattr(worker, "Declined", lambda _, by: Resumed(by))


def drops_what_it_read_ahead(patch):
    read_on = worker.Worker._store_and_read_on

    async def without_its_entries(*arguments):
        return (await read_on(*arguments))._replace(entries=[])

    patch.setattr(worker.Worker, "_store_and_read_on", without_its_entries)


@pytest.mark.parametrize(
    ("plant", "rule"), [(resumes_on_anything, "requests"), (drops_what_it_read_ahead, "replay")]
)
def test_a_bug_in_the_worker_is_caught(plant, rule, monkeypatch):
    plant(monkeypatch)
    assert any(broken_rule(seed, [Fault.HUB_PAUSE]) == rule for seed in SEEDS)


def test_every_end_of_a_move_occurs(tally):
    ends = [state for state in MoveState if state.ends]
    results = [result for result in Result if result is not Result.IN_BACKGROUND]
    assert missing(tally, [f"move {end}" for end in ends] + [f"outcome {r}" for r in results]) == []


def test_every_step_and_every_way_to_undo_occurs(tally):
    undone = [f"undone by {what}" for what in ("an executor", "the watcher")]
    steps = [f"step {step}" for step in Step]
    others = ["releases of a single replica", "landed as nominated"]
    assert missing(tally, steps + undone + others) == []


@pytest.mark.parametrize("step", Step)
def test_every_blow_follows_a_step_and_breaks_no_rule(step, tally):
    """Where chance has left a pair out, further seeds aim at it."""

    def falls(seed, blow):
        simulation = Simulation(seed)
        simulation.ambush.aim(step, blow)
        return simulation.run()[pair(step, blow)]

    for blow in Blow:
        seeds = seeds_that(surge=True, steering=True)
        assert tally[pair(step, blow)] or any(falls(seed, blow) for seed in seeds), blow


def test_every_plugin_evicts_and_some_seeds_have_them_all(tally):
    rules = DEFAULT_POLICY.profiles[0].rules + EVERY_OTHER_RULE
    assert missing(tally, ["seeds with every plugin", *(f"by {r.name}" for r in rules)]) == []


def test_a_seed_tells_the_same_story_in_any_process():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-m", "tests.simulation", "--trace", "13"],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            text=True,
        )
        for hash_seed in "12"
    )
    assert "evicting" in first
    assert first == second
