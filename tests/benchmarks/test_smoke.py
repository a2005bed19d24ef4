"""The benchmarks still run, their clusters are as described, and their verdicts can be "no"."""

from contextlib import closing
from xml.etree import ElementTree

import pytest

from benchmarks import chart, plan
from benchmarks.lab import POLICIES, Lab
from benchmarks.measure import WrongAnswerError
from benchmarks.synthetic import Synthetic, Variant, fact_of
from benchmarks.targets import verdicts
from roost.runtime.policy_files import load_policy
from tests.support.planning import plan_of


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


def test_targets_are_ratios_of_what_was_measured():
    results = {"ingest": {"held_rate": 16_000, "held_bare_rate": 64_000}}
    reached = [(verdict.reached, verdict.met) for verdict in verdicts(results)]
    assert reached == [(16_000, True), (0.25, False)]
