"""The simulation can fail: each bug that is put into the real code breaks the rule it should."""

import pytest

from roost.executor import checks, limits
from roost.executor.ledger import Ledger
from roost.planning import decide
from roost.planning.limits import CycleLimits
from roost.planning.penalties import Penalties
from roost.planning.steps import evict, move_ends
from roost.safety import availability
from tests.simulation.scenario import Scenario
from tests.simulation.simulation import Simulation, simulate
from tests.simulation.world import Fault, Violation, World


def nothing(*_, **__):
    return None


def trusts_a_lagging_budget(patch):
    """The unready siblings that the budget's status has yet to count are not looked for."""
    patch.setattr(availability, "unsettled", nothing)
    patch.setattr(checks, "unproven_budget", nothing)


def ignores_the_rate(patch):
    patch.setattr(Ledger, "next_token_at", lambda *_: 0)


def ignores_the_cycle(patch):
    patch.setattr(CycleLimits, "blocker", nothing)


def ignores_evictions_in_flight(patch):
    every_limit = limits._limits
    patch.setattr(limits, "_limits", lambda *scene: list(every_limit(*scene))[:1])


def obeys_a_command_again(patch):
    """No intent is kept, and a terminating pod is taken for a running one."""
    patch.setattr(Ledger, "with_intent", lambda ledger, *_: ledger)
    patch.setattr(checks, "is_gone", lambda pod, uid: pod.uid != uid)


def overlooks_open_moves(patch):
    patch.setattr(evict.Evicting, "resume", nothing)


def ends_only_good_moves(patch):
    """A move that misses, sticks or is overtaken stays open."""
    step = move_ends._evicted

    def only_landings(*arguments):
        transition = step(*arguments)
        return transition if transition and transition.state == "landed" else None

    patch.setattr(move_ends, "_evicted", only_landings)


def takes_no_worse_for_better(patch):
    """A pod is then evicted to land where it was, again and again."""
    judge = Penalties.judge

    def judge_leniently(*arguments):
        judgement = judge(*arguments)
        return judgement._replace(better=judgement.gains >= 0)

    patch.setattr(Penalties, "judge", judge_leniently)


def forgets_refusals(patch):
    patch.setattr(Ledger, "with_refusal", lambda ledger, r: ledger.without_intent(r.outcome.move))


def seeds_that(**rules):
    """Those whose executor has these options."""
    for seed in range(3000):
        given = Scenario(World(seed).dice).rules
        if all(getattr(given, name) == value for name, value in rules.items()):
            yield seed


def broken_rule(seed, faults, ambush=None):
    """`ambush` is a step and the blow that always follows it."""
    simulation = Simulation(seed)
    simulation.world.faults = faults
    simulation.ambush.aim(*ambush or ())
    try:
        simulation.run()
    except Violation as violation:
        return violation.rule
    return None


@pytest.mark.parametrize(
    ("plant", "rule", "faults"),
    [
        (
            trusts_a_lagging_budget,
            "budget",
            [Fault.BUDGET_LAGS, Fault.POD_SICK, Fault.COMMAND_LOST],
        ),
        (ignores_the_rate, "limit", []),
        (ignores_the_cycle, "limit", []),
        (ignores_evictions_in_flight, "limit", [Fault.SLOW_START]),
        (obeys_a_command_again, "evicted once", [Fault.COMMAND_TWICE]),
        (overlooks_open_moves, "one move a workload", [Fault.COMMAND_LOST]),
        (ends_only_good_moves, "every move ends", [Fault.WRONG_PLACEMENT]),
        (takes_no_worse_for_better, "rest", []),
        (
            forgets_refusals,
            "ended moves stay ended",
            [Fault.COMMAND_TWICE, Fault.API_ERROR],
        ),
    ],
)
def test_a_planted_bug_is_caught(plant, rule, faults):
    """With only the faults that bring it out, a few seeds are enough."""
    with pytest.MonkeyPatch.context() as patch:
        plant(patch)
        caught_by = next((seed for seed in range(500) if broken_rule(seed, faults) == rule), None)
    assert caught_by is not None
    assert broken_rule(caught_by, faults) is None


def test_a_failure_says_how_to_see_it_again(monkeypatch):
    monkeypatch.setattr(decide, "start_operations", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError, match=r"python -m tests\.simulation --trace 7"):
        simulate(7)
