"""Each bug that is put into the real surge, its undo or steering breaks the rule it should."""

import pytest

from roost.executor import claims, gatekeeper, releases, surge
from roost.kube import releases as patches
from roost.kube.eviction import request_eviction
from roost.planning.steps import surge as steps
from roost.safety import availability
from roost.watcher import overdue
from tests.simulation.ambush import Blow, Step
from tests.simulation.planting import caught, nothing, says_yes
from tests.simulation.world import Fault

HUB_DOWN = Step.RELEASED, Blow.HUB


def undo_leaves_the_label_off(patch):
    """The mark goes, so that nothing looks for the pod again."""
    write = patches._patch
    patch.setattr(patches, "_patch", lambda client, pod, _, *rest: write(client, pod, None, *rest))


def undo_only_says_so(patch):
    patch.setattr(patches, "take_back", says_yes)


def undo_evicts(patch):
    """It takes every ReplicaSet for gone."""
    undo = releases.undo

    async def no_owners(*_):
        return ()

    def blindly(pod, move, port):
        port.read_owners = no_owners
        return undo(pod, move, port)

    patch.setattr(surge, "undo", blindly)


def hub_never_undoes(patch):
    patch.setattr(steps.Releasing, "undo", nothing)


def executor_overlooks_a_rollout(patch):
    def only_overdue(mark, _, now):
        return "the release is overdue" if now >= mark.until else None

    patch.setattr(releases, "why_taken_back", only_overdue)


def watcher_overlooks_a_release(patch):
    patch.setattr(overdue.OverdueReleases, "see", nothing)


def evicts_what_was_taken_back(patch):
    """The eviction does not depend on the pod's version."""
    patch.setattr(patches, "evict_released", request_eviction)


def evicts_before_min_ready_seconds(patch):
    patch.setattr(availability, "_unavailable", nothing)


def release_is_never_closed(patch):
    patch.setattr(releases, "end_release", says_yes)
    patch.setattr(surge, "end_release", says_yes)


def nominates_another_node(patch):
    nominate = gatekeeper.nominate
    patch.setattr(gatekeeper, "nominate", lambda client, pod, _: nominate(client, pod, "n0"))


def gates_every_pod(patch):
    patch.setattr(claims, "claim", says_yes)


def watcher_overlooks_a_gate(patch):
    patch.setattr(overdue.OverdueGates, "see", nothing)


@pytest.mark.parametrize(
    ("plant", "rule", "faults", "ambush"),
    [
        (undo_leaves_the_label_off, "nothing released or gated", [Fault.NO_START], None),
        (undo_leaves_the_label_off, "one extra pod", [Fault.WRONG_PLACEMENT], None),
        (undo_only_says_so, "done or undone", [Fault.WRONG_PLACEMENT], None),
        (undo_evicts, "no gap", [Fault.NO_START], None),
        (hub_never_undoes, "done or undone", [Fault.HUB_PAUSE], None),
        (executor_overlooks_a_rollout, "undone in time", [Fault.ROLLOUT], HUB_DOWN),
        (watcher_overlooks_a_release, "undone in time", [], (Step.RELEASED, Blow.EXECUTOR)),
        (evicts_what_was_taken_back, "no gap", [Fault.EXECUTOR_STALL, Fault.EDGE_PAUSE], None),
        (evicts_before_min_ready_seconds, "no gap", [], None),
        (release_is_never_closed, "nothing released or gated", [Fault.DELETION], None),
    ],
)
def test_a_bug_in_a_surge_is_caught(plant, rule, faults, ambush):
    assert caught(plant, rule, faults, lambda s: s.rules.surge and not s.work, ambush)


@pytest.mark.parametrize(
    ("plant", "rule", "ambush"),
    [
        (nominates_another_node, "steered as planned", None),
        (gates_every_pod, "steered as planned", None),
        (watcher_overlooks_a_gate, "undone in time", (Step.GATED, Blow.EXECUTOR)),
    ],
)
def test_a_bug_in_steering_is_caught(plant, rule, ambush):
    assert caught(plant, rule, [], lambda s: s.rules.steering and not s.work, ambush)
