"""Where owners may not be read, their pods still give away a rollout or a missing replica."""

import pytest

from roost.compat.evicting import inferred_family
from roost.domain.reasons import Reason
from roost.executor.port import Scene
from roost.safety.availability import unsettled
from roost.safety.clock import Clock
from tests.support.facts import fact_from_manifest
from tests.support.manifests import deployment, pod, replica_set, stateful_set

OLD, NEW = (replica_set(f"web-{tag}", owner=deployment("web")) for tag in ("old", "new"))
OTHER = replica_set("api-old", owner=deployment("api"))
DB = stateful_set("db")


@pytest.mark.parametrize(
    ("owner", "neighbour", "reason"),
    [
        (OLD, pod("x", "a", OLD), None),
        (OLD, pod("x", "a", OTHER, ready=False), None),
        (OLD, pod("x", "a", OLD, terminating=True), None),
        (OLD, pod("x", "a", OLD, ready=False), Reason.UNREADY),
        (OLD, pod("x", "a", NEW), Reason.ROLLOUT),
        (DB, pod("db-1", "a", DB), None),
        (DB, pod("db-1", "a", DB, terminating=True), Reason.SCALING),
        (DB, pod("db-1", "a", DB, labels={"controller-revision-hash": "next"}), Reason.ROLLOUT),
    ],
)
def test_a_neighbour_holds_the_pod(owner, neighbour, reason):
    victim = fact_from_manifest(pod("victim", "a", owner))
    family = inferred_family(victim.shape.controller, [victim, fact_from_manifest(neighbour)])
    blocker = unsettled(Scene(victim, family).as_cluster(), victim, Clock(0))
    assert (blocker and blocker.reason) == reason
