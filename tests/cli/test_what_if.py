"""`roost what-if` on files, as a person runs it."""

import json

from tests.support.manifests import ZONE, node, pdb, running

CLUSTER = [
    node("a", 4, zone="1"),
    node("b", 2, zone="2"),
    node("idle", 1, zone="3"),
    running("web", ["a", "a"], cpu="2"),
    pdb("web", min_available=1),
]


def test_json_has_the_promised_keys(roost):
    status, out, _ = roost("what-if", "--without", "a", "-o", "json")
    answer = json.loads(out)
    [stranded], [move] = answer["stranded"], answer["moves"]
    assert status == 0 and answer["down"] == ["default/Deployment/web"]
    assert (stranded["namespace"], stranded["pod"]) == ("default", "web-1")
    assert [move[key] for key in ("namespace", "pod", "from", "to")] == [
        "default",
        "web-0",
        "a",
        "b",
    ]


def test_the_table_leads_with_the_verdict(roost):
    _, out, _ = roost("what-if", "--without", f"{ZONE}=1")
    assert out.splitlines()[:2] == [
        "Without 1 node (a):",
        "1 workload goes down; 1 budget breaks; 1 pod is stranded; 1 node is missing.",
    ]
    assert ["1", "b", "2", "cpu,", "32Gi,", "2"] in map(str.split, out.splitlines())


def test_each_gathers_its_scenarios(roost):
    answer = json.loads(roost("what-if", "--each", ZONE, "-o", "json")[1])
    clear = {each["value"]: each["all_clear"] for each in answer["scenarios"]}
    assert clear == {"1": False, "2": True, "3": True} and not answer["all_clear"]
    assert answer["down"] == ["default/Deployment/web"] and len(answer["stranded"]) == 1
    assert roost("what-if", "--each", ZONE)[1].startswith(
        f"Of 3 values of {ZONE}, 1 cannot be lost"
    )


def test_only_check_turns_the_verdict_into_the_exit_status(roost):
    assert roost("what-if", "--without", "a", "--check")[0] == 1
    assert roost("what-if", "--without", "idle", "--check")[0] == 0
    status, out, err = roost("what-if", "--without", "idel", "--check")
    assert (status, out) == (2, "") and "did you mean idle?" in err
