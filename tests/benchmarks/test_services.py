"""The services' cluster is held as it claims, its churn is fair, and a failure yields no figure."""

from collections import Counter
from contextlib import contextmanager
from itertools import islice
from xml.etree import ElementTree

import pytest

from benchmarks import chart
from benchmarks.cases import TODAY, Case, cases_of
from benchmarks.churn import Churn
from benchmarks.lab import Lab
from benchmarks.measure import WrongAnswerError
from benchmarks.profiles import shares
from benchmarks.running import Running
from benchmarks.steady import Steady
from benchmarks.synthetic import REPLICAS, fact_of
from benchmarks.targets import verdicts
from roost.journal.entries import Entry
from roost.journal.evolve import evolve
from roost.planning.plan import plan
from roost.policy.model import RECOMMENDED_POLICY
from tests.support.planning import NOW, state_of

OLD = TODAY._replace(surge=())


def state_with(cluster):
    return state_of(list(cluster.facts()), policy=RECOMMENDED_POLICY, surge=True)


def workload_of(pod):
    return pod.rpartition("-")[0]


@pytest.mark.parametrize("held", [False, True])
def test_after_every_pod_is_replaced_the_same_third_is_held_for_the_same_reasons(held):
    cluster = Steady(50, held=held)
    state, churn = state_with(cluster), Churn(cluster)
    before = set(state.cluster.pods)
    for change in [*islice(churn, 4 * cluster.pods + 81), *churn.rest()]:
        evolve(state, Entry(0, change.event()))
    assert {uid: pod.node for uid, pod in state.cluster.pods.items()} == churn.nodes_by_uid()
    assert before.isdisjoint(state.cluster.pods)
    planned = plan(state, NOW)
    assert not planned.moves
    found = Counter((workload_of(each.pod), each.reason) for each in planned.held)
    assert found == dict.fromkeys(cluster.reasons.items(), REPLICAS)
    assert len(planned.held) == pytest.approx(held * cluster.pods / 3, rel=0.02)
    assert len({each.strategy for each in planned.held}) == 5 * held
    assert {each.reason for each in planned.held} == (
        {"no-room", "opted-out", "pdb"} if held else set()
    )


def test_the_cheap_facts_are_those_of_the_manifests():
    cluster = Steady(50, held=True)
    assert list(cluster.facts()) == [fact_of(manifest) for manifest in cluster.manifests()]


def test_a_short_churn_touches_held_workloads_in_proportion_and_all_over():
    cluster = Steady(200, held=True)
    gone = [change.pod for change in islice(Churn(cluster), 2400) if change.gone]
    touched = [workload_of(pod["metadata"]["name"]) for pod in gone]
    assert 0.28 < sum(name in cluster.reasons for name in touched) / len(touched) < 0.39
    assert len(set(touched)) > 0.7 * len(cluster.workloads)
    assert len({pod["spec"]["nodeName"] for pod in gone}) > 0.9 * cluster.nodes


def test_a_case_whose_journal_does_not_verify_has_no_figures_and_only_the_baseline_is_excused():
    @contextmanager
    def deployed(lab):
        yield
        if lab.case.held:
            raise WrongAnswerError("a round differs")

    def measure(lab):
        lab.of_case(deployed)
        return {"cores": 1}

    running = Running(Lab(50), ["idle"], lambda: None)
    running.in_each_case({"idle": measure}, list(cases_of(OLD)))
    assert running.results == {"idle": {"settled_cores": 1, "e7c2e2c_settled_cores": 1}}
    assert list(running.failures) == ["verify-held"]
    assert list(running.beyond_baseline) == [f"verify-{Case(OLD, held=True).name}"]


def test_each_cluster_has_its_verdict_with_the_baseline_beside_it():
    cores = {"settled_cores": 0.005, "e7c2e2c_settled_cores": 0.022, "held_cores": 0.02}
    found = [(each.reached, each.met, each.baseline) for each in verdicts({"idle": cores})]
    assert found == [(0.005, True, 0.022), (0.02, False, None)]
    drawn = list(ElementTree.fromstring(chart.draw({"idle": cores})).itertext())
    assert {"Target: at most 0.01", "a third held", "0.022"} <= set(drawn)


def test_a_profile_counts_a_recursive_function_once():
    assert shares("main;walk;walk 3\nmain 1\n") == {"main": (1, 0.25), "walk": (0.75, 0.75)}
