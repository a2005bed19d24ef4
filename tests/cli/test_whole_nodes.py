"""`roost drain` and the plans of whole nodes, on files."""

import json

import pytest

from tests.support import manifests as m
from tests.support.manifests import node, running

NODES = [node(name, cpu=4, labels={"old": str(name != "c")}) for name in "abc"]
CLUSTER = [NODES, running("web", "ab", cpu=1), running("log", "abc", "DaemonSet")]


@pytest.mark.parametrize("which", [["a", "b"], ["node/b", "a", "a"], ["-l", "old=True"]])
def test_without_apply_it_prints_the_plan(roost, which):
    status, out, _ = roost("drain", *which, "--ignore-daemonsets", "-o", "json")
    plan = json.loads(out)
    assert (status, plan["emptied"], [move["to"] for move in plan["moves"]]) == (
        0,
        ["a", "b"],
        ["c", "c"],
    )
    assert len({move["operation"] for move in plan["moves"]}) == 1


def test_it_moves_nothing_else_that_the_policy_would(roost):
    astray = running("astray", "b", affinity=m.prefers(m.HOSTNAME, "c"))
    _, out, _ = roost("drain", "a", "-o", "json", objects=[CLUSTER, astray])
    assert [move["pod"] for move in json.loads(out)["moves"]] == ["web-0"]


def test_a_forced_plan_says_which_pods_nothing_brings_back(roost):
    _, out, _ = roost("drain", "a", "--force", objects=[CLUSTER, m.pod("bare", "a")])
    assert [line.split()[1] for line in out.splitlines() if "gone for good" in line] == ["bare"]


def test_a_refusal_names_each_pod_with_what_would_free_it(roost):
    operator = m.workload("Cluster", "db", 1) | {"apiVersion": "example.com/v1"}
    cures = {
        "bare": "--force",
        "job-0": "--force",
        "tmp-0": "--delete-emptydir-data",
        "db-0": "--controller Cluster.example.com",
        "solo-0": "--surge",
        "huge-0": "Add a node",
    }
    objects = [
        *(CLUSTER, m.pod("bare", "a"), running("job", "a", "Job"), m.pod("db-0", "a", operator)),
        running("tmp", "a", volumes=[{"name": "tmp", "emptyDir": {}}]),
        *(running("solo", "a"), m.pdb("solo", allowed=0, healthy=1, min_available=1)),
        running("huge", "a", cpu=5, memory="1Gi"),
    ]
    status, out, err = roost("drain", "a", objects=objects)
    rows = {line.split()[1]: line for line in out.splitlines() if line.startswith("default")}
    assert {pod: cure for pod, cure in cures.items() if cure in rows[pod]} == cures
    assert "Room is missing for 1 pod: 5000m cpu, 1024Mi memory." in out
    assert status == 1 and "6 pods are in the way" in err
    status, out, _ = roost("drain", "a", "-o", "json", objects=objects)
    assert (status, {held["pod"] for held in json.loads(out)["held"]}) == (1, cures.keys())


@pytest.mark.parametrize(
    ("nodes", "spec", "said"),
    [
        ("abc", {}, "The drain has every node"),
        ("a", {"nodeSelector": {m.HOSTNAME: "a"}}, "relax what it requires"),
        ("a", {"tolerations": [{"operator": "Exists"}]}, "tolerates the cordon"),
    ],
)
def test_the_advice_is_that_of_a_drain(roost, nodes, spec, said):
    objects = [NODES, running("x", "a", **spec), running("y", "bc", cpu=2)]
    status, out, _ = roost("drain", *nodes, objects=objects)
    assert status == 1 and said in out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "name the nodes"),
        (["-l", " "], "name the nodes"),
        (["z\x1b"], "no node named 'z\\x1b'"),
        (["-l", "old=never"], "selects no node"),
        (["a", "--pod-selector", "a in ("], "--pod-selector"),
        (["a", "--timeout", "soon"], "--timeout"),
        (["a", "--apply"], "-f only plans"),
    ],
)
def test_bad_usage_is_one_line(roost, arguments, said):
    status, out, err = roost("drain", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and said in err


def test_it_says_when_a_pod_selector_leaves_pods(roost):
    assert "leaves 1 pod." in roost("drain", "a", "--pod-selector", "app=typo")[1]
    assert "leaves" not in roost("drain", "a", "--pod-selector", "app=web")[1]


def test_a_blank_selector_does_not_select_every_node(roost):
    _, out, _ = roost("drain", "a", "-l", " ", "-o", "json")
    assert json.loads(out)["emptied"] == ["a"]


def test_a_plan_says_what_is_freed_and_what_pins_the_rest(roost):
    objects = [NODES, m.pod("bare", "a"), running("x", "b"), running("y", "c")]
    _, out, _ = roost("plan", "--enable", "Consolidate", objects=objects)
    freed, kept = out.partition("2 nodes emptied")[2].split("1 node kept")
    assert freed.split("total")[1].split() == ["8", "64.0Gi", "0", "-"]
    assert kept.splitlines()[2].split()[:2] == ["a", "default/bare"]
