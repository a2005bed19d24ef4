"""The benchmarks still run, their clusters are as described, and their verdicts can be "no"."""

from contextlib import closing
from itertools import islice
from xml.etree import ElementTree

import pytest

from benchmarks import chart, churn, plan
from benchmarks.lab import POLICIES, Lab
from benchmarks.measure import WrongAnswerError
from benchmarks.synthetic import Synthetic, Variant, fact_of
from benchmarks.targets import verdicts
from roost.journal.entries import Entry
from roost.journal.evolve import evolve
from roost.runtime.policy_files import load_policy
from tests.support.planning import plan_of, state_of


@pytest.mark.server
def test_a_cold_plan_is_measured_and_drawn_and_a_wrong_one_is_refused():
    with closing(Lab(50)) as lab:
        figures = plan.run(lab)
        with pytest.raises(WrongAnswerError, match="the plan"):
            plan.settled_plan(lab.plane(Variant.ZONE_RETURNED))
    assert 2900 < figures["pod_bytes"] < 3300
    assert 0 < figures["bare_peak_mib"] < figures["roost_peak_mib"]
    assert "50 nodes" in "".join(ElementTree.fromstring(chart.draw({"plan": figures})).itertext())


def test_the_cheap_facts_are_those_of_the_manifests_and_hold_one_error():
    cluster = Synthetic(50, Variant.CONSTRAINED)
    facts = list(cluster.facts())
    assert facts == [fact_of(manifest) for manifest in cluster.manifests()]
    policy = load_policy(str(POLICIES / "every-strategy.yaml"), None)
    [move] = plan_of(facts, policy=policy).moves
    assert move.pod.startswith("service-00001-")


def test_churn_replaces_pods_and_leaves_as_many():
    cluster = Synthetic(50)
    state = state_of(list(cluster.facts()))
    before = set(state.cluster.pods)
    for change in islice(churn.changes(cluster), 4 * cluster.pods + churn.CYCLE):
        evolve(state, Entry(0, change.event()))
    assert sum(pod.serving for pod in state.cluster.pods.values()) == len(state.cluster.pods)
    assert (len(state.cluster.pods), before & state.cluster.pods.keys()) == (cluster.pods, set())


def test_targets_are_ratios_of_what_was_measured():
    results = {"ingest": {"rate": 12_000, "bare_rate": 48_000}, "idle": {"cores": 0.01}}
    reached = [(verdict.reached, verdict.met) for verdict in verdicts(results)]
    assert reached == [(0.25, False), (12_000, True), (0.01, True)]
