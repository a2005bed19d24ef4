"""What one namespace does with its own pods costs the others little."""

import msgspec
import pytest
from msgspec.structs import replace

from roost.domain.durations import Rate
from roost.domain.events import Outcome, Result
from roost.domain.markers import RELEASED
from roost.domain.pods import OwnerRef, PodCondition, Released
from roost.journal.consequences import Distrust
from roost.planning.aftermath import DAY_S
from roost.planning.plan import plan
from roost.scheduling.scheduler import Scheduler
from tests.planning.test_life_of_a_move import NODES, Hub, web
from tests.planning.test_ordinary_cluster import steering_hub
from tests.support import manifests as m
from tests.support.planning import NOW, destinations, facts_of, plan_of

ROOMY = [m.node(name, pods=2000) for name in ("a", "b", "home")]
KEEN = m.requires(m.HOSTNAME, "home")
UNLIMITED = Rate(10**6, 60)


def tenant(count, namespace="odd", **options):
    return [web(f"odd{n}", "a", namespace=namespace, **options) for n in range(count)]


def pending(count, namespace="odd", **spec):
    [one] = facts_of(m.pod("p", namespace=namespace, **{"cpu": "1m", "memory": "1Ki"} | spec))
    return [replace(one, uid=f"{namespace}-{n}", name=f"p{n}") for n in range(count)]


def namespaces(moves):
    return [move.command.namespace for move in moves]


@pytest.mark.parametrize("count", [25, 1001])
@pytest.mark.parametrize(
    "spec",
    [
        {"schedulerName": "volcano", "cpu": "1"},
        {"schedulingGates": [{"name": "example.com/later"}], "cpu": "1"},
        {"resourceClaims": [{"name": "never"}], "cpu": "1"},
        {"workloadRef": {"name": "gang"}, "cpu": "1"},
        {"nodeSelector": {"no": "where"}, "cpu": "1"},
        {"cpu": "1000"},
    ],
    ids=lambda spec: next(iter(spec)),
)
def test_pods_that_the_scheduler_will_not_place_hold_no_room(count, spec):
    assert destinations(plan_of(NODES, web(placement="a"), pending(count, **spec))) == ["home"]


UNPARSABLE = [("Gt", "x"), ("NotIn", "no good")]
"""In a preference. A real API server takes them, and its scheduler then fails on the pod."""


def preferring(operator, value):
    term = {"matchExpressions": [{"key": "a", "operator": operator, "values": [value]}]}
    return {"nodeAffinity": {m.PREFERRED: [{"weight": 1, "preference": term}]}}


@pytest.mark.parametrize("term", UNPARSABLE)
def test_pods_that_the_scheduler_fails_on_hold_no_room(term):
    failed = (PodCondition("PodScheduled", "False", "SchedulerError"),)
    waiting = [
        replace(pod, health=replace(pod.health, conditions=failed))
        for pod in pending(25, cpu="1", affinity=preferring(*term))
    ]
    assert destinations(plan_of(NODES, web(placement="a"), waiting)) == ["home"]


@pytest.mark.parametrize("term", UNPARSABLE)
def test_a_pod_whose_replacement_the_scheduler_would_fail_on_stays(term):
    affinity = m.affinities(m.prefers(m.HOSTNAME, "home"), preferring(*term))
    planned = plan_of(NODES, m.running("web", ["a"], affinity=affinity))
    assert ([held.reason for held in planned.held], planned.moves) == (["unpredictable"], [])


def test_a_new_pod_with_a_device_claim_does_hold_room():
    waiting = [replace(p, created=int(NOW)) for p in pending(24, cpu="1", resourceClaims=[{}])]
    assert plan_of(NODES, web(placement="a"), waiting).moves == []


@pytest.fixture
def few_are_placed(monkeypatch):
    monkeypatch.setattr("roost.planning.forecast.bookings.MAX_PENDING", 20)


def test_1001_pending_pods_hold_only_their_own_namespace():
    planned = plan_of(ROOMY, web(placement="a"), tenant(1), pending(1001))
    assert [move.pod for move in planned.moves] == ["web-0"]
    assert [(held.pod, held.blocker.cause) for held in planned.held] == [("odd0-0", "many-pending")]


@pytest.mark.parametrize("crowd", [{"count": 400}, {"count": 80, "cpu": "300m"}])
def test_a_crowd_that_may_fill_the_destination_holds_the_move(few_are_placed, crowd):
    [held] = plan_of(NODES, web(placement="a"), pending(**crowd)).held
    assert held.blocker.cause == "behind-pending"


def test_a_crowd_hides_no_other_namespaces_pending_pod(few_are_placed):
    late = [replace(p, created=int(NOW)) for p in pending(1, "shop", cpu="7950m", affinity=KEEN)]
    away = {"nodeSelector": {m.HOSTNAME: "b"}}
    [held] = plan_of(ROOMY, web(placement="a"), pending(50, **away), late).held
    assert held.detail.endswith("Insufficient cpu")


def test_pods_of_a_thousand_shapes_that_fit_nowhere_cost_a_bounded_round(monkeypatch):
    monkeypatch.setattr("roost.planning.forecast.bookings.MAX_PENDING", 20)
    tried, place = set(), Scheduler.place
    monkeypatch.setattr(
        Scheduler, "place", lambda *a, **k: tried.add(k.get("uid")) or place(*a, **k)
    )
    waiting = [m.pod(f"p{n}", namespace="odd", cpu=str(100 + n)) for n in range(1000)]
    assert destinations(plan_of(NODES, web(placement="a"), waiting)) == ["home"]
    assert len(tried - {None}) == 20


def failing(hub):
    for move in hub.think():
        hub.evict(move, to="a")
    return hub


def test_a_tenants_failures_open_only_its_own_breaker():
    hub = failing(Hub(NODES, tenant(3)))
    hub.see(web(placement="a"), web("fourth", "a", namespace="odd"))
    [move] = hub.think()
    assert (namespaces([move]), hub.held) == (["default"], ["breaker"] * 4)
    hub.evict(move)
    assert (hub.think(), hub.ends[-1], hub.held) == ([], "landed", ["breaker"] * 4)
    hub.see(web("one", "a"), web("two", "a"))
    assert sorted(namespaces(hub.think(after=1800))) == ["default", "default", "odd"]


def test_failures_in_three_namespaces_open_the_clusters_breaker():
    hub = failing(Hub(NODES, [tenant(1, name) for name in "xyz"]))
    hub.see(web(placement="a"))
    assert (hub.think(), hub.held) == ([], ["breaker"] * 4)
    hub.evict(*hub.think(after=1800))
    assert len(hub.think()) == 3 and not hub.state.book.breaker.open


def test_the_breaker_of_a_namespace_with_nothing_to_move_is_forgotten():
    hub = failing(Hub(NODES, tenant(3)))
    hub.think()
    assert hub.state.book.breaker.open
    hub.see(m.node("home", cordoned=True))
    hub.think(after=2 * DAY_S)
    assert not hub.state.book.breaker.open


def test_a_namespace_with_more_urgent_moves_gets_half_the_slots_while_others_wait():
    others = [web(f"web{n}", "a") for n in range(7)]
    opened = Hub(NODES, tenant(30, affinity=KEEN), others).think()
    assert namespaces(opened) == ["odd"] * 5 + ["default"] * 5


def test_the_first_slot_that_comes_free_goes_to_another_namespace():
    hub = Hub(NODES, tenant(30, affinity=KEEN), rate=UNLIMITED)
    opened = hub.think()
    hub.see(web(placement="a"))
    assert (len(opened), hub.think()) == (10, [])
    hub.evict(opened[0])
    assert namespaces(hub.think()) == ["default"]


def test_an_endless_grace_period_holds_only_its_own_namespaces_slots():
    hub = Hub(NODES, tenant(12, kind="StatefulSet"))
    for move in hub.think():
        hub.tell(Outcome(move.id, Result.EVICTED, evicted_at=hub.now))
        hub.see(replace(hub.state.cluster.pods[move.command.pod_uid], deleted=9 * 10**9))
    hub.see(web(placement="a"))
    assert (hub.think(), hub.think(after=599)) == ([], [])
    [move] = hub.think(after=1)
    hub.evict(move)
    assert (namespaces([move]), hub.think(after=3600)) == (["default"], [])
    hub.think(after=DAY_S)
    assert hub.ends == ["landed"] + ["stuck"] * 10


@pytest.mark.parametrize(("seconds", "held"), [(600, []), (601, ["slow-to-surge"])])
def test_a_surge_cannot_be_made_to_last_for_ever(seconds, held):
    objects = web(placement="a")
    objects[0]["spec"]["minReadySeconds"] = seconds
    assert [each.blocker.cause for each in plan_of(NODES, objects, surge=True).held] == held


def test_a_tenants_ignored_nominations_stop_steering_only_there():
    many = [m.node(f"n{number}") for number in range(300)]
    hub = failing(steering_hub(NODES, many, tenant(2)))
    hub.see(web(placement="a"), web("third", "a", namespace="odd"))
    [move] = hub.think()
    assert (namespaces([move]), move.command.steer) == (["default"], True)
    assert "needs-steering" in hub.held
    assert plan(hub.state, NOW).notes[0].startswith("Nothing is steered in odd")
    hub.evict(move, to="b")
    hub.think()
    assert hub.state.book.distrust == Distrust(3, NOW + 1800)


def test_a_pod_of_another_namespace_is_never_the_replacement():
    hub = Hub(NODES, web(placement="a"))
    [move] = hub.think()
    new = hub.evict(move, ready=False)
    shape, ready = replace(new.shape, namespace="odd"), replace(new.health, ready=True)
    hub.see(replace(new, uid="forged", shape=shape, health=ready))
    hub.think()
    assert hub.ends == []


MARK = Released("a-move", OwnerRef("ReplicaSet", "web", "uid", "apps"), "5d8f7c9b6", NOW)


@pytest.mark.parametrize(
    "change",
    [
        {"until": 1e308},
        {"until": -1e308},
        {"template_hash": "no label/value"},
        {"move": "x" * 100_000},
        {"move": "\0"},
        {"controller": OwnerRef("Secret", "web", "uid")},
        {"controller": OwnerRef("ReplicaSet", "", "uid", "apps")},
    ],
    ids=lambda change: str(change)[:30],
)
def test_a_mark_that_roost_would_never_write_releases_nothing(change):
    def read(mark):
        text = msgspec.json.encode(mark).decode()
        return facts_of(m.pod("p", "a", annotations={RELEASED: text}))[0].released

    assert (read(MARK), read(replace(MARK, **change))) == (MARK, None)


def test_pending_pods_that_all_name_each_other_cost_a_bounded_round(monkeypatch):
    monkeypatch.setattr("roost.planning.forecast.bookings._MOST_WORK", 1000)
    shy = m.avoids({}, weight=1)
    waiting = [
        m.pod(f"p{n}", namespace="odd", labels={"n": str(n)}, affinity=shy) for n in range(100)
    ]
    planned = plan_of(ROOMY, web(placement="a"), tenant(1), waiting)
    assert [move.pod for move in planned.moves] == ["web-0"]
    assert [held.blocker.cause for held in planned.held] == ["many-pending"]
