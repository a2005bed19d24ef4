"""Whatever keeps a cluster from its work gives it a note, and the gravest is its condition."""

import pytest
from msgspec.structs import replace

from roost.domain.events import ExecutorStatus, Upserted, WatcherStatus
from roost.journal.consequences import Breaker
from roost.runtime.policy_files import PolicySource
from tests.rebalancer.rig import Rig
from tests.rebalancer.views import WALL, notes, view
from tests.support.hub import HEARTBEAT, configured
from tests.support.manifests import node, running
from tests.support.planning import facts_of
from tests.support.policies import SAMPLES

CUT_OFF = WatcherStatus("1.34.3", {"Pod": "connection refused"})


def test_a_cluster_at_work_is_healthy_and_has_no_note():
    found = view(Rig.listed())
    assert (found.mode, found.condition, found.notes) == ("apply", "healthy", [])


def test_a_brake_shows_though_no_pod_is_misplaced_and_goes_when_the_nodes_return():
    down = [node(name, ready=False) for name in "bc"]
    rig = Rig.listed(facts_of(node("a"), down, running("web", "bc")))
    assert (view(rig).condition, view(rig).level, view(rig).misplaced) == ("braked", "bad", 0)
    rig.watch(*map(Upserted, facts_of(node("b"))))
    assert view(rig).condition == "healthy"


def test_an_open_breaker_outranks_a_dry_run_and_staleness_outranks_it():
    rig = Rig.listed()
    rig.execute(ExecutorStatus())
    rig.core.state.book.breaker = Breaker(("a",), opened_at=rig.at)
    assert list(notes(rig)) == ["breaker-open", "dry-run"]
    assert list(notes(rig, wall=WALL + 60)) == ["stale", "breaker-open", "dry-run"]
    assert list(notes(rig, retired=True)) == ["retired"]


@pytest.mark.parametrize(("beat", "condition"), [(CUT_OFF, "stale"), (HEARTBEAT, "no-executor")])
def test_an_applying_cluster_whose_executor_falls_silent_is_no_dry_run(beat, condition):
    rig = Rig.listed()
    rig.wait(25, lambda: rig.watch(beat))
    assert rig.core.state.book.executor is None
    assert (view(rig).mode, view(rig).condition) == ("apply", condition)
    rig.restart()
    assert view(rig).mode == "apply"
    rig.wait(2)
    assert view(rig).condition == "healthy"


def test_a_closed_window_is_told_and_is_no_trouble():
    rig = Rig.listed()
    rig.configuration = configured(windows=("Sun 03:00-03:01",))
    rig.beat()
    assert (view(rig).condition, list(notes(rig))) == ("healthy", ["window-closed"])


def test_a_missing_or_rejected_policy_is_told_until_it_is_mended(tmp_path):
    good = (SAMPLES / "policy-preferred-affinity.yaml").read_text()
    (tmp_path / "other.yaml").write_text(good)
    rig = Rig.listed()
    source = PolicySource(str(tmp_path), clock=lambda: rig.now)

    def follow():
        policy = source.for_cluster("prod")
        rig.configuration = replace(
            configured(), policy=policy, provenance=source.provenance("prod")
        )
        rig.beat()

    for text, condition, said in [
        (None, "no-policy", "no strategy runs"),
        ("kind: [", "policy-rejected", "no strategy runs"),
        (good, "healthy", ""),
        ("kind: [", "policy-rejected", "the last good one stays in force"),
        (good, "healthy", ""),
    ]:
        if text:
            (tmp_path / "prod.yaml").write_text(text)
        rig.wait(3, follow)
        assert view(rig).condition == condition
        assert said in notes(rig).get(condition, "")


def test_a_cluster_with_no_resource_of_its_own_has_no_policy():
    source = PolicySource("cluster")
    source.for_cluster("prod", None)
    assert source.provenance("prod").no_policy
