"""Each bug that is put into approval, vetoes or ordered moves breaks the rule it should."""

import pytest

from roost.domain.proposals import Consent, Proposal
from roost.planning import restraints
from roost.planning.approval import desk, moves
from roost.planning.clearing import rounds
from tests.simulation.planting import caught, nothing
from tests.simulation.scenario import Work
from tests.simulation.world import Fault


def takes_silence_for_consent(patch):
    patch.setattr(desk.Desk, "consent_to", lambda _, proposal: Consent(proposal.id, "", 0))


def whole_nodes_need_no_approval(patch):
    def begins(self, clearance):
        self._begin(clearance, Consent(self._name(clearance.marking), "", 0))

    patch.setattr(rounds.Clearing, "_submit", begins)


def overlooks_a_change(patch):
    patch.setattr(moves, "change_to_move", nothing)


def never_expires(patch):
    patch.setattr(Proposal, "expires_at", property(lambda proposal: proposal.at + 7200))


def forgets_vetoes(patch):
    patch.setattr(restraints.Restraints, "_vetoes", lambda _: ())


def forgets_stays(patch):
    patch.setattr(restraints.Restraints, "staying", nothing)


def has_a_choice(scenario):
    """Without steering, replicas that prefer a zone may land on any of its nodes."""
    wishes = [
        (w.replicas, p.weight) for w in scenario.workloads for p in w.template.preferred_nodes
    ]
    return scenario.manual and not (scenario.work or scenario.rules.steering) and (2, 50) in wishes


@pytest.mark.parametrize(
    ("plant", "rule", "faults", "suits"),
    [
        (takes_silence_for_consent, "approved", [], lambda s: s.manual),
        (
            whole_nodes_need_no_approval,
            "approved",
            [],
            lambda s: s.manual and Work.MAKE_ROOM in s.work,
        ),
        (overlooks_a_change, "approved", [Fault.CORDON, Fault.SCALE], has_a_choice),
        (never_expires, "approved", [], lambda s: s.manual and not s.work),
        (forgets_vetoes, "vetoed", [], lambda s: s.manual and not s.work),
        (
            forgets_stays,
            "ordered moves stay",
            [],
            lambda s: s.orders and s.rules.steering and not s.work,
        ),
    ],
)
def test_a_bug_in_deciding_is_caught(plant, rule, faults, suits):
    assert caught(plant, rule, faults, suits)
