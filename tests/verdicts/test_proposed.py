"""A pod's verdict agrees with its proposal, or with the veto that closed it."""

import pytest
from msgspec.structs import replace

from roost.explain.picture import Picture
from roost.explain.verdicts import Verdicts
from roost.journal.entries import Paused
from tests.support.approving import Attended
from tests.support.manifests import HOSTNAME, node, prefers, running


def proposing():
    web = running("web", ["away"] * 3, affinity=prefers(HOSTNAME, "home"))
    return Attended(node("away"), node("home"), web).run(10)


def verdict(hub, name):
    return Verdicts(Picture(hub.state, hub.now)).of(hub.pod(name))


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("seconds", [0, 10])
def test_a_vetoed_pod_would_not_move(paused, seconds):
    hub = proposing()
    hub.veto(hub.proposal_for("web-0")).tell(*[Paused("ann", "", "an-id", 1)] * paused)
    vetoed, other = (verdict(hub.run(seconds), name) for name in ("web-0", "web-1"))
    assert (vetoed.reason, vetoed.would_move, other.would_move) == ("vetoed", False, True)


def test_a_proposal_that_waits_for_a_sibling_is_not_said_to_be_missing():
    """The plan moves the unready sibling, which clears the way. The proposal still waits for it."""
    hub = proposing()
    unready = hub.pod("web-2")
    hub.see(replace(unready, health=replace(unready.health, ready=False)))
    said = verdict(hub.run(10), "web-0")
    assert hub.proposal_for("web-0") and hub.held["web-0"] == "unready"
    assert (said.reason, said.blocker.name) == ("unready", "web-2")
