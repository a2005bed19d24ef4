"""Roost keeps its promises under every fault, and the seeds that say so really meet them all."""

import os
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import pytest

from roost.domain.drains import DrainState
from roost.domain.events import Result
from roost.domain.moves import MoveState
from roost.journal.entries import Resumed
from roost.planning.search.memory import Memory
from roost.planning.search.touched import Touched
from roost.policy.model import DEFAULT_POLICY
from roost.rebalancer import worker
from tests.simulation import simulation
from tests.simulation.ambush import Blow, Step, pair
from tests.simulation.planting import caught, nothing, seeds_that
from tests.simulation.scenario import EVERY_OTHER_RULE, Work
from tests.simulation.simulation import Simulation, simulate, simulate_all
from tests.simulation.world import Fault

SEEDS = range(120)
_FIRST_WORK, *_OTHER_WORK = Work


@pytest.fixture(scope="module")
def tally():
    """Raises the first broken rule, with its seed."""
    return simulate_all(SEEDS)


def missing(tally, names, suits=lambda _: True):
    """Where chance has left some out, further seeds are run for them."""
    further = (seed for seed in seeds_that(suits) if seed not in SEEDS)
    while (left := [name for name in names if not tally[name]]) and (seed := next(further, None)):
        tally.update(simulate(seed))
    return left


def test_every_seed_keeps_every_rule_and_comes_to_rest(tally):
    assert len(SEEDS) <= tally["seeds"] < tally["evictions"] < tally["rounds replayed"]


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

    async def without_its_entries(self):
        await read_on(self)
        self._unstored.entries.clear()

    patch.setattr(worker.Worker, "_store_and_read_on", without_its_entries)


@pytest.mark.parametrize(
    ("plant", "rule"), [(resumes_on_anything, "requests"), (drops_what_it_read_ahead, "replay")]
)
def test_a_bug_in_the_worker_is_caught(plant, rule):
    assert caught(plant, rule, [Fault.HUB_PAUSE], lambda each: not each.work)


def test_a_round_from_memory_is_the_full_one_after_every_entry(tally):
    assert tally["entries with a round both ways"] > 100


@pytest.mark.parametrize("rule", ["memory", "replay"])
def test_a_missed_wake_up_is_caught(rule, monkeypatch):
    def forgets_open_moves(patch):
        patch.setattr(Memory, "_follow_rehearsal", nothing)

    def forgets_nodes(patch):
        patch.setattr(Touched, "_node", nothing)

    monkeypatch.setattr(simulation, "BOTH_WAYS_EVERY", 1 if rule == "memory" else 10**6)
    plant = forgets_nodes if rule == "memory" else forgets_open_moves
    assert caught(plant, rule, list(Fault), lambda each: not each.work)


def test_every_end_of_a_move_occurs(tally):
    ends = [state for state in MoveState if state.ends]
    results = [result for result in Result if result is not Result.IN_BACKGROUND]
    assert missing(tally, [f"move {end}" for end in ends] + [f"outcome {r}" for r in results]) == []


def test_every_step_and_every_way_to_undo_occurs(tally):
    undone = [f"undone by {what}" for what in ("an executor", "the watcher")]
    steps = [f"step {step}" for step in Step]
    others = ["releases of a single replica", "landed as nominated"]
    assert missing(tally, steps + undone + others) == []


def test_every_kind_of_work_on_whole_nodes_begins_and_ends_in_every_way(tally):
    drains = [f"drain {state}" for state in DrainState] + ["own cordon lifted", "mark fell due"]
    others = ["kubectl drain finished", "nodes freed", "emptied node given back", "node conflict"]
    assert (
        missing(
            tally,
            [*drains, *others, "room for a misplaced pod", *(f"by {w}" for w in Work)],
            lambda each: each.work,
        )
        == []
    )


def test_proposals_and_orders_end_in_every_way(tally):
    ends = [f"proposal {end}" for end in ("started", "changed", "expired", "withdrawn")]
    others = ["vetoes", "approved alone", "approved on whole nodes"]
    assert missing(tally, ends + others, lambda each: each.manual) == []
    assert missing(tally, ["order refused", "by Move"], lambda each: each.orders) == []


def test_every_blow_follows_every_step_and_breaks_no_rule(tally):
    """Where chance has left pairs out, further seeds aim at them."""
    left = [each for each in product(Step, Blow) if not tally[pair(*each)]]
    for seed in seeds_that(lambda each: each.rules.surge and each.rules.steering and each.work):
        simulation = Simulation(seed)
        simulation.world.faults = [Fault.WRONG_PLACEMENT]
        simulation.ambush.aim(*left)
        fallen = simulation.run()
        if not (left := [each for each in left if not fallen[pair(*each)]]):
            break
    assert left == []


def gives_work_to(rule, scenario):
    spreads = any(each.template.spread and each.replicas > 1 for each in scenario.workloads)
    return scenario.has(type(rule)) and not scenario.work and (spreads or "Spread" not in rule.name)


def test_every_plugin_evicts_and_some_seeds_have_them_all(tally):
    rules = DEFAULT_POLICY.profiles[0].rules + EVERY_OTHER_RULE
    assert missing(tally, ["seeds with every plugin"]) == []
    for rule in rules:
        assert missing(tally, [f"by {rule.name}"], partial(gives_work_to, rule)) == []


@pytest.mark.parametrize(
    "work", [_FIRST_WORK, *(pytest.param(w, marks=pytest.mark.soak) for w in _OTHER_WORK)]
)
def test_a_seed_tells_the_same_story_in_any_process(work):
    mixed = seeds_that(lambda each: each.work > {work})
    seed = next(seed for seed in mixed if simulate(seed)[f"by {work}"])
    first, second = (
        subprocess.check_output(
            [sys.executable, "-m", "tests.simulation", "--trace", str(seed)],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            text=True,
        )
        for hash_seed in "12"
    )
    assert "evicting" in first
    assert first == second
