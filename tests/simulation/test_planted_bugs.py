"""The simulation can fail: each bug that is put into the real code breaks the rule it should."""

import pytest

from roost.executor import checks, limits
from roost.executor.ledger import Ledger
from roost.planning import decide
from roost.planning.limits import CycleLimits
from roost.planning.penalties import Penalties
from roost.planning.steps import evict, move_ends
from roost.safety import availability
from tests.simulation.planting import caught, nothing
from tests.simulation.simulation import simulate
from tests.simulation.world import Fault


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


def is_plain(scenario):
    return not (scenario.work or scenario.all_plugins)


def only_evicts(scenario):
    """A surge would spare the budget, and is judged before its eviction."""
    return is_plain(scenario) and not scenario.rules.surge and _replicas_that_care(scenario) > 1


def has_a_tight_budget(scenario):
    size = max(
        (
            sum(w.replicas for w in b.workloads)
            for b in scenario.budgets
            if b.max_unavailable and len(b.workloads) > 1
        ),
        default=0,
    )
    return only_evicts(scenario) and size > 2


def leaves_limits_to_the_executor(scenario):
    rules = scenario.rules
    tight = rules.rate.count == 1 or rules.max_in_flight == 1
    return (
        only_evicts(scenario)
        and scenario.laxer == "hub"
        and tight
        and _replicas_that_care(scenario) > 3
    )


def _replicas_that_care(scenario):
    return sum(w.replicas for w in scenario.workloads if w.template.preferred_nodes)


@pytest.mark.parametrize(
    ("plant", "rule", "faults", "suits"),
    [
        (
            trusts_a_lagging_budget,
            "budget",
            [Fault.BUDGET_LAGS, Fault.POD_SICK, Fault.COMMAND_LOST],
            has_a_tight_budget,
        ),
        (ignores_the_rate, "limit", [], leaves_limits_to_the_executor),
        (ignores_the_cycle, "limit", [], only_evicts),
        (ignores_evictions_in_flight, "limit", [Fault.SLOW_START], leaves_limits_to_the_executor),
        (obeys_a_command_again, "evicted once", [Fault.COMMAND_TWICE], only_evicts),
        (overlooks_open_moves, "one move a workload", [Fault.COMMAND_LOST], only_evicts),
        (ends_only_good_moves, "every move ends", [Fault.WRONG_PLACEMENT], only_evicts),
        (takes_no_worse_for_better, "rest", [], only_evicts),
        (
            forgets_refusals,
            "ended moves stay ended",
            [Fault.COMMAND_TWICE, Fault.API_ERROR],
            only_evicts,
        ),
    ],
)
def test_a_planted_bug_is_caught(plant, rule, faults, suits):
    assert caught(plant, rule, faults, suits)


def test_a_failure_says_how_to_see_it_again(monkeypatch):
    monkeypatch.setattr(decide, "start_operations", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError, match=r"python -m tests\.simulation --trace 7"):
        simulate(7)
