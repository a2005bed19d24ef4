"""Each bug that is put into the real work on whole nodes breaks the rule it should."""

import pytest
from msgspec.structs import replace

from roost.domain import marks
from roost.domain.selectors import NO_SCHEDULE
from roost.executor import marks as executor
from roost.planning.clearing import drains, room
from roost.planning.clearing.clearance import Finding
from roost.planning.clearing.consolidation import Consolidation
from roost.planning.clearing.rounds import Clearing
from roost.planning.steps import marks as steps
from roost.planning.strategies.unblock_drains import UnblockDrains
from tests.simulation.planting import caught, nothing
from tests.simulation.scenario import Work
from tests.simulation.world import Fault


def _after_lifting(patch, cordoned):
    """`cordoned` is given the node and the state of its report."""

    def wrongly(node, marking, report=None):
        after = marks.unmarked(node, marking, report)
        return replace(after, cordoned=cordoned(after, report and report.state))

    patch.setattr(executor, "unmarked", wrongly)


def lifts_every_cordon(patch):
    _after_lifting(patch, lambda node, state: node.cordoned and state != "failed")


def lifts_no_cordon(patch):
    _after_lifting(patch, lambda node, state: node.cordoned or state == "failed")


def cordons_what_it_refuses(patch):
    _after_lifting(patch, lambda node, state: node.cordoned or state == "blocked")


def leaves_marks_to_their_deadline(patch):
    patch.setattr(steps.Setting, "undo", nothing)
    patch.setattr(Clearing, "_lift_orphans", nothing)


def overlooks_a_deadline(patch):
    patch.setattr(executor, "_without_overdue", lambda node, now: node)


def takes_an_ending_pod_for_gone(patch):
    must_leave = marks.must_leave
    for module in steps, executor:
        patch.setattr(module, "must_leave", lambda pod, only: pod.active and must_leave(pod, only))


def never_says_blocked(patch):
    patch.setattr(drains, "awaits_moves", lambda *_: True)


def taints_hard(patch):
    patch.setattr(marks, "PREFER_NO_SCHEDULE", NO_SCHEDULE)


def never_gives_a_node_back(patch):
    patch.setattr(Consolidation, "to_lift", nothing)


def overlooks_priority(patch):
    ways_in = room.ways_in
    patch.setattr(room, "ways_in", lambda *given: ways_in(*given[:-1], lambda pod: pod.serving))


def overlooks_pending_pods(patch):
    patch.setattr(room.Rooms, "for_pending", lambda *_, **__: Finding())


def overlooks_anothers_drain(patch):
    patch.setattr(UnblockDrains, "misplaced", lambda *_: ())


@pytest.mark.parametrize(
    ("plant", "rule", "work", "faults"),
    [
        (lifts_every_cordon, "another's marks", Work.DRAIN, [Fault.WITHDRAWAL]),
        (lifts_no_cordon, "no mark left", Work.DRAIN, [Fault.WITHDRAWAL]),
        (leaves_marks_to_their_deadline, "no mark left", Work.DRAIN, [Fault.WITHDRAWAL]),
        (overlooks_a_deadline, "undone in time", Work.DRAIN, [Fault.HUB_GONE]),
        (takes_an_ending_pod_for_gone, "done means empty", Work.DRAIN, []),
        (cordons_what_it_refuses, "blocked means untouched", Work.DRAIN, []),
        (never_says_blocked, "orders are answered", Work.DRAIN, []),
        (taints_hard, "soft marks", Work.CONSOLIDATE, []),
        (never_gives_a_node_back, "emptied means empty", Work.CONSOLIDATE, []),
        (overlooks_priority, "priority", Work.MAKE_ROOM, []),
        (overlooks_pending_pods, "seated", Work.MAKE_ROOM, []),
        (overlooks_anothers_drain, "drains unblocked", Work.UNBLOCK, []),
    ],
)
def test_a_bug_on_whole_nodes_is_caught(plant, rule, work, faults):
    assert caught(plant, rule, faults, lambda scenario: scenario.work == {work})
