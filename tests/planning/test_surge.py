"""The replacement starts first: who can surge, each step, and every way in which it is undone."""

import msgspec
import pytest
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.commands import Evict, Release, Restore
from roost.domain.durations import Rate
from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result
from roost.domain.owners import Deployment
from roost.domain.pods import Released
from roost.journal.entries import Paused
from roost.planning.decide import decide
from roost.planning.operations import UNDO_RETRY_S
from roost.planning.plan import plan
from roost.policy import model
from roost.safety.surge import released_shape
from tests.planning.test_life_of_a_move import NODES, web
from tests.planning.test_operations import Conducted
from tests.support import manifests as m
from tests.support.manifests import node, pdb
from tests.support.planning import NOW, facts_of, plan_of, policy_with

KNOWING = ExecutorStatus(apply=True, commands=("Evict", "Release", "Restore"))


def single(name="web", strategy=None, **options):
    objects = web(name, "a", **options)
    if strategy:
        objects[0]["spec"]["strategy"] = strategy
    return objects


def annotated(objects, key, value):
    objects[0]["metadata"].setdefault("annotations", {})[key] = value
    return objects


def needing_all(count=1, **bound):
    return pdb("web", allowed=0, healthy=count, **(bound or {"min_available": count}))


class Surging(Conducted):
    def __init__(self, *objects, **options):
        super().__init__(*objects, **({"surge": True} | options))
        self.tell(KNOWING)

    @property
    def sent(self):
        return [command for round_ in self.rounds for command in round_.commands]

    @property
    def kinds(self):
        return [type(command) for command in self.sent]

    def release(self, to="home", ready=False):
        """Carry out the latest Release, and give the replacement."""
        self.think()
        command = self.sent[-1]
        self.old = self.state.cluster.pods[command.eviction.pod_uid]
        mark = Released(command.eviction.move, self.old.controller, "hash", command.until)
        health = replace(self.old.health, ready=ready)
        new = replace(self.old, uid=f"new-{next(self.serial)}", node=to, health=health)
        self.tell(Outcome(command.move, Result.RELEASED))
        self.see(replace(self.old, shape=released_shape(self.old.shape), released=mark), new)
        self.think()
        return new

    def start_up(self, new, **fields):
        self.see(replace(new, health=replace(new.health, ready=True), **fields))
        self.think()

    def finish(self):
        command = self.sent[-1]
        assert isinstance(command, Evict) and command.released
        self.tell(Outcome(command.move, Result.EVICTED, evicted_at=self.now))
        self.tell(Deleted("Pod", command.pod_uid))
        self.think()

    def restore(self, new):
        assert isinstance(self.sent[-1], Restore)
        self.tell(Outcome(self.sent[-1].move, Result.RESTORED), Deleted("Pod", new.uid))
        self.see(self.old)
        self.think()


@pytest.mark.parametrize("budget", [[], needing_all(), pdb("web", max_unavailable=1, healthy=1)])
def test_a_single_replica_surges(budget):
    [move] = plan_of(NODES, single(), budget, surge=True).moves
    assert (move.to, move.surge, move.downtime) == ("home", True, False)


def test_three_replicas_that_are_all_needed_move_too():
    planned = plan_of(NODES, web(placement="aab"), needing_all(3), surge=True)
    assert [move.surge for move in planned.moves] == [True] * 3


RWO = [m.volume("v", "data"), m.claim("data", "v")]
HASH = {"app": "web", "pod-template-hash": m.REVISION}
SERVICE = m.resource("v1", "Service", "web", "default", spec={"selector": HASH})
UNABLE = {
    "no-max-surge": single(strategy={"type": "Recreate"}),
    "no-max-surge ": single(strategy={"rollingUpdate": {"maxSurge": "0%"}}),
    "single-attach": [single(volumes=[m.mounts("data")]), RWO],
    "not-a-deployment": single(kind="StatefulSet"),
    "not-a-deployment ": single(kind="ReplicaSet"),
    "surge-refused": annotated(single(), markers.SURGE, "False"),
    "selects-on-hash": [single(), SERVICE],
    "selects-on-hash ": [single(), pdb("web", selector={"matchLabels": HASH}, max_unavailable=1)],
    "strategy-unknown": [
        replace(f, surges=None) if isinstance(f, Deployment) else f for f in facts_of(single())
    ],
}


@pytest.mark.parametrize(("cause", "objects"), UNABLE.items())
def test_a_last_replica_that_cannot_surge_is_held_unless_downtime_is_allowed(cause, objects):
    [held] = plan_of(NODES, objects, surge=True).held
    assert (held.reason, held.blocker.cause) == ("last-replica", cause.strip())
    allowed = m.namespace("default", None, {markers.DOWNTIME: "allowed"})
    for planned in (
        plan_of(NODES, objects, surge=True, allow_downtime=True),
        plan_of(NODES, objects, allowed, surge=True),
        plan_of(NODES, objects),
    ):
        [move] = planned.moves
        assert (move.surge, move.downtime) == (False, True)
        assert move.downtime_advice.startswith("add a replica, since ")


def test_a_shared_volume_is_no_bar():
    shared = m.volume("v", "data"), m.claim("data", "v", access="ReadWriteMany")
    assert plan_of(NODES, single(volumes=[m.mounts("data")]), shared, surge=True).moves[0].surge


def test_without_surge_the_downtime_is_marked_in_a_plan_and_in_a_dry_run():
    planned = plan_of(NODES, single(), web("pair"))
    assert {m.pod: m.downtime for m in planned.moves} == {
        "web-0": True,
        "pair-0": False,
        "pair-1": False,
    }
    hub = Surging(NODES, single(), surge=False, apply=False)
    hub.think()
    [hold] = hub.state.book.held.values()
    assert hold.downtime and "no Ready replica: --surge would" in hold.detail


@pytest.mark.parametrize("bound", [{"max_unavailable": 0}, {"min_available": "100%"}])
def test_a_budget_that_says_never_holds_it_unless_its_owner_insists(bound):
    [held] = plan_of(NODES, single(), needing_all(**bound), surge=True).held
    assert (held.reason, held.blocker.cause) == ("pdb", "pdb-never-opens")
    insisting = annotated(single(), markers.SURGE, "true")
    assert plan_of(NODES, insisting, needing_all(**bound), surge=True).moves[0].surge


def test_the_replacement_is_forecast_beside_the_running_old_pod():
    nodes = node("a", zone="z"), node("home", zone="z"), node("b", zone="y")
    apart = m.affinities(m.prefers(m.HOSTNAME, "home"), m.avoids("web", m.ZONE))
    [held] = plan_of(nodes, single(affinity=apart), surge=True).held
    assert held.detail.endswith("while the old pod runs")
    [move] = plan_of(nodes[:2], single(affinity=apart), surge=True, allow_downtime=True).moves
    assert (move.surge, move.downtime) == (False, True)


def test_a_pod_that_may_stay_pending_is_not_released_for_a_replacement_that_cannot_start():
    nowhere, options = m.requires("disk", "ssd"), {"surge": True, "allow_pending": True}
    [move] = plan_of(NODES, single(affinity=nowhere), allow_downtime=True, **options).moves
    assert (move.to, move.surge) == (None, False)
    assert plan_of(NODES, single(affinity=nowhere), **options).moves == []


def test_a_lifetime_surges_too():
    policy = policy_with(model.PodLifeTime(max_age_s=60))
    assert plan_of(NODES, single(affinity={}), policy=policy, surge=True).moves[0].surge


def test_the_old_pod_goes_only_when_its_replacement_is_available_and_the_budget_knows_it():
    objects = single()
    objects[0]["spec"]["minReadySeconds"] = 30
    hub = Surging(NODES, objects, needing_all())
    new = hub.release()
    assert [each.state for each in hub.state.book.open.values()] == ["released"]
    hub.start_up(new, created=int(NOW))
    assert (hub.think(after=31), hub.kinds, hub.held) == ([], [Release], [])
    hub.see(pdb("web", min_available=1, healthy=2))
    hub.think()
    hub.finish()
    assert (hub.kinds, hub.ends, hub.failures) == ([Release, Evict], ["landed"], [""])
    assert hub.sent[0].eviction.move == hub.sent[1].move != hub.sent[0].move


def test_it_waits_for_min_ready_seconds_by_the_executors_clock_too():
    objects = single()
    objects[0]["spec"]["minReadySeconds"] = 30
    hub = Surging(NODES, objects)
    hub.start_up(hub.release(), created=int(NOW))
    assert (hub.think(after=30), hub.kinds, hub.review_at) == ([], [Release], NOW + 31)
    hub.think(after=1)
    assert hub.kinds == [Release, Evict]


def test_a_released_pod_is_neither_misplaced_nor_ownerless_and_keeps_its_rate_token():
    hub = Surging(NODES, single(), single("other"), rate=Rate(1, 60))
    hub.release()
    hub.think(after=300)
    assert (hub.kinds, hub.held) == ([Release], ["waiting"])
    planned = plan(hub.state, hub.now)
    assert ([move.pod for move in planned.moves], planned.held) == (["web-0"], [])


def test_a_replacement_that_is_never_ready_is_dropped_and_the_workload_backs_off():
    hub = Surging(NODES, single())
    new = hub.release()
    hub.think(after=599)
    assert hub.kinds == [Release]
    hub.think(after=1)
    hub.restore(new)
    assert (hub.kinds, hub.ends, hub.held) == ([Release, Restore], ["stuck"], ["back-off"])
    assert not hub.state.book.operations and not hub.state.book.evictions


def test_a_replacement_on_a_node_that_is_no_better_is_dropped_before_it_is_ready():
    hub = Surging(NODES, single())
    hub.restore(hub.release(to="b"))
    assert (hub.kinds, hub.ends, hub.held) == ([Release, Restore], ["missed"], ["back-off"])


def edited(**fields):
    return lambda hub: hub.see(
        replace(next(iter(hub.state.cluster.of(Deployment).values())), **fields)
    )


@pytest.mark.parametrize(
    ("change", "end"),
    [
        (edited(revision="2"), "superseded"),
        (edited(desired=0), "superseded"),
        (edited(desired=4), "superseded"),
        (edited(deleting=True), "superseded"),
        (edited(annotations={markers.HOLD: "true"}), "refused"),
        (edited(annotations={markers.WINDOW: "Mon 01:00-01:01"}), "refused"),
        (lambda hub: hub.tell(Paused("ops")), "refused"),
        (lambda hub: hub.tell(replace(KNOWING, paused="ops")), "refused"),
    ],
)
def test_it_is_undone_at_once_and_nobody_is_blamed(change, end):
    hub = Surging(NODES, single())
    hub.release()
    change(hub)
    hub.think()
    assert (hub.kinds, hub.ends, hub.state.book.failures) == ([Release, Restore], [end], {})


def test_a_refused_release_needs_no_undo_and_a_refused_eviction_does():
    hub = Surging(NODES, single())
    hub.think()
    hub.tell(Outcome(hub.sent[-1].move, Result.REFUSED, "rate"))
    hub.think()
    assert (hub.kinds, hub.state.book.operations) == ([Release], {})
    hub.now += 5
    hub.start_up(hub.release())
    hub.tell(Outcome(hub.sent[-1].move, Result.REFUSED, "pdb"))
    hub.think()
    assert (hub.kinds[1:], hub.ends) == ([Release, Evict, Restore], ["refused"] * 2)


def test_it_is_undone_between_its_two_steps_too():
    hub = Surging(NODES, single())
    new = hub.release()
    hub.see(replace(new, health=replace(new.health, ready=True)))
    hub.tell(decide(hub.state, hub.now).round)
    assert [each.state for each in hub.state.book.operations.values()] == ["done"]
    edited(desired=2)(hub)
    hub.think()
    assert hub.kinds == [Release, Restore]
    assert hub.sent[1].undoes == hub.sent[0].eviction.move


def test_a_release_with_no_answer_is_undone_in_case_it_happened():
    hub = Surging(NODES, single())
    hub.think()
    hub.think(after=90)
    assert (hub.kinds, hub.ends) == ([Release, Restore], ["expired"])


def test_an_undo_that_fails_is_sent_again_while_the_pod_is_released():
    hub = Surging(NODES, single())
    hub.release(to="b")
    hub.tell(Outcome(hub.sent[-1].move, Result.REFUSED, "api-error"))
    hub.think(after=UNDO_RETRY_S)
    assert hub.kinds == [Release, Restore, Restore]
    hub.see(hub.old)
    hub.think(after=90)
    assert (len(hub.sent), hub.state.book.operations) == (3, {})


def test_a_pod_that_an_edge_took_back_is_not_evicted():
    hub = Surging(NODES, single())
    new = hub.release()
    hub.see(hub.old)
    hub.start_up(new)
    assert (Evict in hub.kinds, hub.ends) == (False, ["superseded"])


@pytest.mark.parametrize("budget", [[], needing_all()])
def test_the_first_releases_executor_is_sent_no_surge_and_is_called_too_old(budget):
    hub = Surging(NODES, single(), budget, web("pair"))
    hub.tell(ExecutorStatus(apply=True))
    assert ([move.command.pod for move in hub.think()], hub.kinds) == (["pair-0"], [Evict])
    [hold] = [each for each in hub.state.book.held.values() if each.pod == "web-0"]
    assert hold.reason == "old-executor" and "too old" in hold.detail


@pytest.mark.parametrize(("labelled", "text"), [(True, None), (False, "{"), (False, '{"move": 1}')])
def test_only_a_sound_mark_on_a_pod_without_the_label_counts_as_a_release(labelled, text):
    *_, manifest = single()
    [pod] = facts_of(manifest)
    mark = Released("m", pod.controller, m.REVISION, NOW)
    manifest["metadata"]["annotations"] = {markers.RELEASED: msgspec.json.encode(mark).decode()}
    labels = dict(manifest["metadata"]["labels"])
    del manifest["metadata"]["labels"]["pod-template-hash"]
    [released] = facts_of(manifest)
    assert (released.released, released.shape.controller) == (mark, None)
    manifest["metadata"]["labels"] |= labels if labelled else {}
    manifest["metadata"]["annotations"] |= {markers.RELEASED: text} if text else {}
    assert facts_of(manifest)[0].released is None
