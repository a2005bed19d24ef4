"""The generator, the census and the judges of `production` are right about small cases."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from benchmarks import production
from benchmarks.census import Census
from benchmarks.lab import Lab
from benchmarks.production_like import CAPACITY, Outage, generate
from roost.sandbox.services import ROOST
from tests.support import manifests as m
from tests.support.planning import flatten

WEB = ("default", "web")
ZONES = [m.node(f"{zone}{n}", cpu=4, zone=zone) for zone in "abc" for n in (1, 2)]
PREFERS_C1 = m.prefers(m.HOSTNAME, "c1")


def census_of(*objects):
    return Census(flatten([ZONES, *objects]))


def web(placement, **options):
    return m.running("web", placement.split(), **options)


def needs(census):
    return sum(len(workload.can) for workload in census.workloads.values())


def test_a_seed_gives_one_cluster_with_every_kind_of_workload():
    objects = generate(150, seed=7)
    assert objects == generate(150, seed=7) != generate(150, seed=8)
    workloads = [w for w in Census(objects).workloads.values() if w.kind != "DaemonSet"]
    assert sum(len(w.pods) == 1 for w in workloads) / len(workloads) == pytest.approx(0.4, abs=0.05)
    protections = {reason for w in workloads for reason in w.protections}
    assert protections == {"pdb", "running-job", "unknown-controller"}
    text = json.dumps(objects)
    for feature in ("DaemonSet", "DoNotSchedule", "ScheduleAnyway", "podAntiAffinity", "claimName"):
        assert feature in text


@pytest.mark.parametrize("load", [0.2, 0.6])
def test_the_load_is_the_share_of_cpu_that_is_requested_and_no_node_is_overfull(load):
    objects, used = generate(60, load=load), Counter()
    for spec in (each["spec"] for each in objects if each["kind"] == "Pod"):
        used[spec["nodeName"]] += int(spec["containers"][0]["resources"]["requests"]["cpu"][:-1])
    room = {
        each["metadata"]["name"]: 1000 * int(each["status"]["allocatable"]["cpu"])
        for each in objects
        if each["kind"] == "Node"
    }
    assert used.total() / sum(room.values()) == pytest.approx(load, abs=0.03)
    assert all(used[name] <= room[name] for name in room)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_cluster_is_at_rest_until_an_outage(seed):
    assert needs(Census(generate(30, seed))) == 0
    assert all(needs(Census(generate(30, seed, after=outage))) > 20 for outage in Outage)


def test_roost_plans_from_the_generators_output(tmp_path):
    file = tmp_path / "cluster.json"
    command = [sys.executable, "-m", "benchmarks.production_like", "18", "--after=spot"]
    file.write_bytes(subprocess.check_output(command))
    moves = json.loads(subprocess.check_output([*ROOST, "plan", "-f", file, "-o", "json"]))["moves"]
    assert moves and all(CAPACITY in move["why"] for move in moves)


def test_the_census_uses_nothing_of_roost():
    code = "import sys, benchmarks.census; sys.exit('roost' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("objects", "should", "can"),
    [
        (web("a1 b1 c1 a2"), 0, []),
        (web("a1 a2 a1 b1 b2 b1"), 2, ["spread"] * 2),
        (web("a1 a1 b1 c1"), 1, ["sharing"]),
        (web("a1 a1 b1 c1", affinity=m.avoids("web")), 1, ["hard"]),
        (web("a1 a2 b1", topologySpreadConstraints=[m.spread("web", max_skew=2)]), 0, []),
        (web("a1 a2 b1", topologySpreadConstraints=[m.spread("web")]), 1, ["hard"]),
        (web("a1 b1 c2", affinity=PREFERS_C1), 3, ["preference"] * 3),
        (web("a1 b1 c2", affinity=PREFERS_C1, cpu="2"), 3, ["preference"] * 2),
        (web("a1 b1 c1", affinity=PREFERS_C1, topologySpreadConstraints=[m.spread("web")]), 0, []),
        ([web("a1 a2"), m.pdb("web", min_available=1)], 1, ["spread"]),
        ([web("a1 a2"), m.pdb("web", min_available=2)], 1, []),
        ([web("a1 a2"), m.pdb("web", max_unavailable=0)], 1, []),
        (web("a1", kind="Job", affinity=PREFERS_C1), 1, []),
        (
            [
                web("a1", affinity=PREFERS_C1, volumes=[m.mounts("data")]),
                m.claim("data", "disk"),
                m.volume("disk", "data", zone="a"),
            ],
            0,
            [],
        ),
    ],
)
def test_the_census_counts_the_fewest_moves(objects, should, can):
    workload = census_of(objects).workloads[WEB]
    assert (workload.should, workload.can) == (should, can)


def test_two_workloads_are_not_promised_the_same_room():
    rivals = [m.running(name, [f"{name}1"], affinity=PREFERS_C1, cpu="3") for name in "ab"]
    assert needs(census_of(rivals)) == 1


@pytest.mark.parametrize(
    ("objects", "true"),
    [
        (web("a1", affinity=PREFERS_C1), []),
        (web("a1"), []),
        ([web("a1", affinity=PREFERS_C1), m.running("big", ["c1"], cpu="4")], ["no-room"]),
        ([web("a1", affinity=PREFERS_C1), m.pdb("web", min_available=1)], ["pdb"]),
        (web("a1", affinity=PREFERS_C1, kind="Job"), ["running-job"]),
        (web("c1 c1", affinity=PREFERS_C1), ["strategy-clash"]),
        (web("a1 c1", affinity=PREFERS_C1), []),
        (
            web("a1 c1", affinity=m.affinities(PREFERS_C1, m.avoids("web", weight=100))),
            ["would-not-land"],
        ),
    ],
)
def test_only_a_reason_that_the_objects_show_is_true(objects, true):
    census = census_of(objects)
    reasons = ["no-room", "would-not-land", "pdb", "running-job", "unknown-controller", "waiting"]
    reasons += ["strategy-clash"]
    assert [reason for reason in reasons if census.is_true("default", "web-0", reason)] == true


def test_an_eviction_counts_only_for_a_move_that_was_needed_and_helped():
    before, after = census_of(web("a1 a2 a1 b1 b2 b1")), census_of(web("a1 a2 c1 b1 b2 b1"))
    evicted = [(WEB, pod) for pod in ("web-0", "web-0", "web-2", "web-new")]
    figures = production.judge_moves(before, after, evicted)
    counts = [figures[name] for name in ("moved_share", "needless", "evicted_twice", "left_spread")]
    assert counts == [0.5, 3, 2, 1]
    assert production.judge_moves(before, after, [])["moved"] == 0


def test_a_misplaced_pod_must_be_listed_and_truly():
    census = census_of(web("a1 a2 b1", affinity=PREFERS_C1), m.pdb("web", max_unavailable=0))
    held = [
        {"namespace": "default", "pod": pod, "reason": reason, "detail": ""}
        for pod, reason in (("web-0", "pdb"), ("web-1", "no-room"))
    ]
    figures, complaints = production.judge_holds(census, held)
    assert figures == {"misplaced": 3, "held": 2, "unlisted": 1, "untrue": 1}
    assert "web-1" in complaints[0]


@pytest.mark.server
@pytest.mark.soak
def test_spot_returns_to_a_real_control_plane():
    figures = production.play(Lab(0, seed=3), "spot", production.start_roost, nodes=9)
    assert 0 < figures["moved"] <= figures["can_move"] <= figures["should_move"]
    assert (figures["most_down"], figures["protected_evicted"]) == (1, 0)
