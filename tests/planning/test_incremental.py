"""A round from memory is the full round, whatever has changed, and looks at little else."""

import os
from itertools import cycle

import pytest

from roost.domain.events import Deleted, Upserted
from roost.domain.facts import CSINode, VolumeAttachment
from roost.planning.decide import decide
from roost.planning.haste import Haste
from roost.planning.rehearsal import Rehearsal
from roost.planning.search import rounds, sweep
from roost.planning.search.memory import Memory
from roost.planning.search.survey import Survey
from roost.planning.search.touched import Touched
from roost.planning.strategies.reach import Reach
from roost.policy.model import RECOMMENDED_POLICY
from tests.planning.restless import Restless
from tests.support.both_ways import decide_both_ways
from tests.support.manifests import (
    HOSTNAME,
    ZONE,
    avoids,
    claim,
    mounts,
    node,
    prefers,
    running,
    spread,
    volume,
)
from tests.support.obedient import Obedient
from tests.support.planning import facts_of

SEEDS = int(os.getenv("INCREMENTAL_SEEDS", "16"))
FIRST = int(os.getenv("INCREMENTAL_FIRST_SEED", "0"))
DRIVER = "csi.example.com"


def play(seed):
    """On every other seed, the bounds are as tight as on a large cluster."""
    turns = cycle([False, False, seed % 4 == 2, seed % 4 == 2, seed % 4 == 2])

    def as_on_a_crowded_hub(state, now, memory):
        return decide_both_ways(state, now, None, memory, Haste(unswept=next(turns)))

    with pytest.MonkeyPatch.context() as patch:
        if seed % 2:
            patch.setattr(sweep, "EFFORT", 2)
            patch.setattr(rounds, "ROUND_EFFORT", 20)
            patch.setattr(rounds, "MOST_HOLD_CHANGES", 3)
        Restless(seed, as_on_a_crowded_hub).play(50)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + SEEDS))
def test_the_round_from_memory_is_the_full_one_after_every_entry(seed):
    play(seed)


def without(method, answer=None):
    return lambda patch: patch.setattr(*method, lambda *_: answer)


def blind_to(field):
    circumstances = Rehearsal.circumstances
    return lambda patch: patch.setattr(
        Rehearsal, "circumstances", lambda self: circumstances(self)._replace(**{field: {}})
    )


MISSED_WAKE_UPS = {
    "a selected pod": without((Touched, "_follow_selectors")),
    "an owner": without((Touched, "_owner")),
    "a budget": without((Touched, "budget")),
    "a claim": without((Touched, "_claim")),
    "the nodes as a whole": lambda patch: patch.setattr(Reach, "ask", Reach.work_out),
    "the time": without((Memory, "_overdue"), frozenset()),
    "the cluster's mode": blind_to("everywhere"),
}


_RARELY_MET = "a claim", "the nodes as a whole", "the time", "the cluster's mode"


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(each, marks=[pytest.mark.soak] * (each in _RARELY_MET))
        for each in MISSED_WAKE_UPS
    ],
)
def test_a_missed_wake_up_is_caught(change, monkeypatch):
    MISSED_WAKE_UPS[change](monkeypatch)
    with pytest.raises(AssertionError, match="differs from the full one"):
        for seed in range(100):
            play(seed)


def test_a_round_looks_only_at_the_workloads_that_a_change_concerns(monkeypatch):
    hosts = [f"n{n:02}" for n in range(30)]
    nodes = [node(name, 99, zone="abc"[n % 3]) for n, name in enumerate(hosts)]
    rules = [
        lambda _: {"affinity": prefers(ZONE, "c")},
        lambda name: {"affinity": avoids(name, HOSTNAME, weight=100)},
        lambda name: {"topologySpreadConstraints": [spread(name, hard=False)]},
    ]
    held = {"annotations": {"roost.dev/hold": "true"}}
    workloads = [
        running(f"w{n}", [hosts[n]] * 3, **rules[n % 3](f"w{n}"), **held) for n in range(28)
    ]
    hub = Obedient(nodes, workloads, policy=RECOMMENDED_POLICY, restarts=False)
    hub.think()
    assert len(hub.held) > 50
    looked_at, batches = [], Survey.batches

    def noting(self, groups, *rest):
        looked_at.extend(group.shape.labels["app"] for group in groups)
        return batches(self, groups, *rest)

    def after(*objects):
        looked_at.clear()
        hub.tell(*map(Upserted, facts_of(*objects)))
        decide(hub.state, hub.now, memory=hub.memory)
        return sorted(looked_at)

    monkeypatch.setattr(Survey, "batches", noting)
    assert after() == []
    assert after(running("w5", [hosts[5]] * 4, **rules[2]("w5"), **held)) == ["w5"]
    assert after(node("n29", 99, zone="c", cordoned=True)) == []
    assert after(node("n07", 99, zone="b", cordoned=True)) == ["w7"]
    assert len(after(node("n29", 99, zone="d"))) > 8


@pytest.mark.parametrize(
    "relief", [Deleted("VolumeAttachment", "left"), Upserted(CSINode("home", {DRIVER: 2}))]
)
def test_a_node_that_can_attach_one_more_volume_is_seen_in_the_next_round(relief, monkeypatch):
    monkeypatch.setattr(sweep, "EFFORT", 1)
    home = {"affinity": prefers(HOSTNAME, "home")}
    hub = Obedient(
        (node("a", 99), node("home", 2), CSINode("home", {DRIVER: 1})),
        (volume("old"), VolumeAttachment("left", "home", DRIVER, "old")),
        (volume("data", "data"), claim("data", "data")),
        running("db", ["a"], volumes=[mounts("data")], **home),
        running("big", ["a"] * 9, cpu="3", **home),
    )
    hub.think()
    assert hub.held["db-0"] == "no-room"
    hub.tell(relief)
    hub.think()
    assert [command.pod for command in hub.inbox] == ["db-0"]


def test_what_is_kept_of_a_quiet_node_does_not_grow_with_the_pods_that_have_wanted_it():
    hub = Obedient(node("a", 99), node("home", 2), restarts=False)
    for n in range(5):
        hub.tell(*(Deleted("Pod", each.uid) for each in hub.pods))
        hub.see(running(f"w{n}", ["a"], cpu="3", affinity=prefers(HOSTNAME, "home")))
        hub.think()
    assert len(hub.memory.agenda.refusals["home"]) == 1
