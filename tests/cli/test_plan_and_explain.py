"""`roost plan` and `roost explain` on files, as a person runs them."""

import json

import pytest

from tests.support.manifests import HOSTNAME, node, pod, prefers, resource, running

CLUSTER = [
    node("a"),
    node("home", pods=1),
    running("web", ["a", "a"], affinity=prefers(HOSTNAME, "home")),
]


def test_plan_json_has_the_promised_keys(roost):
    status, out, _ = roost("plan", "-o", "json")
    [move], [held] = (json.loads(out)[key] for key in ("moves", "held"))
    assert status == 0
    assert [move[key] for key in ("namespace", "pod", "from", "to", "strategy")] == [
        *("default", "web-0", "a", "home", "RemovePodsViolatingNodeAffinity")
    ]
    assert [held[key] for key in ("namespace", "pod", "reason")] == ["default", "web-1", "no-room"]
    assert "home cannot take it" in held["detail"]


def test_a_piped_table_is_plain_and_names_the_missing_checks(roost):
    _, out, err = roost("plan")
    assert out.splitlines()[2].split()[:4] == ["default", "web-0", "a", "home"]
    assert "\x1b" not in out + err
    assert "PodDisruptionBudgets" in err


ZONED = [node("a", zone="1"), node("b", zone="1"), node("c", zone="2")]
LOPSIDED = [*ZONED, running("api", ["a", "b"]), running("db", ["a", "a", "c"])]


def test_with_no_policy_the_last_line_says_what_recommended_would_look_at(roost):
    first, _, last = roost("plan", objects=LOPSIDED)[1].splitlines()
    assert first.startswith("Nothing to move")
    assert last == (
        "Add --policy recommended to look at 2 more workloads that may be misplaced: "
        "1 BalanceZones, 1 RemoveDuplicates."
    )
    planned = json.loads(roost("plan", "--policy=recommended", "-o", "json", objects=LOPSIDED)[1])
    found = {(each["workload"], each["strategy"]) for each in planned["moves"] + planned["held"]}
    assert found == {
        ("default/Deployment/api", "BalanceZones"),
        ("default/Deployment/db", "RemoveDuplicates"),
    }
    assert planned["recommended"] is None
    assert "recommended" not in roost("plan", "--policy=recommended", objects=LOPSIDED)[1]


def test_the_last_line_leaves_out_what_the_plan_has_shown(roost):
    assert roost("plan")[1].endswith("\n--policy recommended would look at no other workload.\n")
    out = roost("plan", "--enable=BalanceZones", "-o", "json", objects=LOPSIDED)[1]
    assert json.loads(out)["recommended"] == {"workloads": 1, "strategies": {"RemoveDuplicates": 1}}


def test_text_from_a_cluster_stays_text(roost):
    odd = pod("[red]x\x1b[2J", "a", affinity=prefers(HOSTNAME, "home"))
    _, out, _ = roost("plan", objects=[*CLUSTER[:2], odd])
    assert "[red]x\\x1b[2J" in out


def test_explain_gives_weighted_scores_and_refusals(roost):
    objects = [*CLUSTER, node("off", cordoned=True)]
    _, out, _ = roost("explain", "default/web-0", "-o", "json", objects=objects)
    home, here, off = json.loads(out)["nodes"]
    assert (home["name"], home["fits"], home["scores"]["NodeAffinity"]) == ("home", True, 200)
    assert (here["scores"]["NodeAffinity"], here["scores"]["TaintToleration"]) == (0, 300)
    assert (off["fits"], off["refused_by"][0], off["scores"]) == (False, "NodeUnschedulable", {})


@pytest.mark.parametrize("target", ["default/web", "web", "default/deploy/web"])
def test_explain_takes_a_workload(roost, target):
    assert roost("explain", target)[1].startswith("default/web-0 moves from a to home: it prefers")


def test_explain_says_what_would_have_to_change(roost):
    _, out, _ = roost("explain", "default/web-1")
    assert "is held on a (no-room)" in out
    assert "For it to move" in out


def test_explain_places_an_unbound_pod(roost):
    objects = [*CLUSTER[:2], pod("new", affinity=prefers(HOSTNAME, "home"))]
    assert "would go to home" in roost("explain", "default/new", objects=objects)[1]


def test_explain_asks_karpenter_when_no_node_would_do(roost):
    pool = resource("karpenter.sh/v1", "NodePool", "general", spec={"template": {"spec": {}}})
    objects = [node("a"), pool, running("web", ["a"], affinity=prefers("example.com/tier", "x"))]
    _, out, _ = roost("explain", "default/web", objects=objects)
    assert "No node has example.com/tier=x" in out
    assert "known values" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["explain", "default/nobody"], "no pod or workload nobody"),
        (["plan", "--settle", "2"], "--settle"),
        (["plan", "--policy", "missing.yaml"], "missing.yaml"),
        (["plan", "--at", "2h"], "--at"),
    ],
)
def test_bad_input_is_one_line(roost, arguments, cause):
    status, out, err = roost(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("command", [["plan"], ["explain", "default/web"]])
def test_one_flag_takes_several_files_as_a_shell_pattern_gives_them(roost, tmp_path, command):
    files = [tmp_path / "a.json", tmp_path / "home.json"]
    for file, manifest in zip(files, CLUSTER, strict=False):
        file.write_text(json.dumps(manifest))
    status, out, _ = roost(*command, "-o", "json", "-f", *map(str, files), objects=CLUSTER[2:])
    assert status == 0
    assert '"to": "home"' in out


SINGLES = [
    node("a"),
    node("home"),
    *(running(name, ["a"], affinity=prefers(HOSTNAME, "home")) for name in ("api", "web")),
    running("db", ["a"], "StatefulSet", affinity=prefers(HOSTNAME, "home")),
]


def test_plan_marks_downtime_and_gives_each_piece_of_advice_once(roost):
    _, out, _ = roost("plan", objects=SINGLES)
    assert out.count("home (downtime)") == 3
    title, _, *advice = out.split("\n\n")[1].splitlines()
    assert title == "Downtime: 3 workloads would have no Ready replica for a while"
    assert sorted(" ".join(row.split()) for row in advice) == [
        "default/Deployment/api and 1 more --surge would start the replacement first",
        "default/StatefulSet/db add a replica, since only a Deployment's pod can surge",
    ]


def test_plan_marks_surges_and_only_the_downtime_that_is_left(roost):
    _, out, _ = roost("plan", "--surge", objects=SINGLES)
    assert out.count("home (surge)") == 2 and "1 last-replica" in out and "Downtime" not in out
    _, out, _ = roost("plan", "--surge", "--allow-downtime", objects=SINGLES)
    assert out.count("home (downtime)") == 1 and "Downtime: 1 workload would" in out


@pytest.mark.parametrize(
    ("flags", "words"), [([], "no Ready replica for a while: --surge"), (["--surge"], "is a surge")]
)
def test_explain_says_which_way_a_pod_goes(roost, flags, words):
    answer = json.loads(roost("explain", "default/web", *flags, "-o", "json", objects=SINGLES)[1])
    assert (answer["surge"], answer["downtime"]) == (bool(flags), not flags)
    assert words in answer["verdict"]
