"""Each thing that the executor checks again stops an eviction by itself."""

from functools import partial

import pytest
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.commands import Waivers
from roost.domain.events import Result
from roost.domain.facts import Namespace, Node, PodDisruptionBudget
from roost.domain.pods import OwnerRef, PodCondition, PodHealth
from roost.domain.selectors import Taint, Toleration, equality_selector
from roost.executor.core import execute
from roost.executor.rules import Rules
from tests.executor.fake_cluster import MONDAY_NOON, ROOMY, UNREADY

APPLY = Rules(apply=True)
NIGHT = "22:00-06:00"


def budget(name="all", allowed=0, selector=()):
    return PodDisruptionBudget("default", name, selector, allowed)


def sets(**fields):
    return lambda fake: vars(fake).update(fields)


def home(**fields):
    return sets(nodes={"home": Node("home", allocatable=ROOMY, **fields)})


def owner(**fields):
    return lambda fake: fake.owners.update(web=replace(fake.owners["web"], **fields))


def just_started(fake):
    owner(min_ready_s=30)(fake)
    health = PodHealth(conditions=(PodCondition("Ready", "True", after_s=0),))
    fake.change("web-1", health=health, created=int(MONDAY_NOON) - 29)


def crowd(fake, **requests):
    fake.add("web", requests=requests)
    fake.add("crowd", replicas=1, node="home", requests=requests)


def argo_rollout(fake):
    fake.add("next")
    for name, each in fake.owners.items():
        fake.owners[name] = replace(each, controller=OwnerRef("Rollout", "web", "r", "argoproj.io"))


async def test_a_sound_command_evicts_with_one_swap_before_the_call(fake):
    outcome = await execute(fake.command("web-0"), fake, APPLY)
    assert (outcome.result, outcome.evicted_at) == (Result.EVICTED, fake.time)
    assert fake.calls[:5] == ["read_ledger", "read_scene", "swap_ledger", "swapped", "evict"]


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("paused", sets(paused="an incident")),
        ("no-controller", lambda fake: fake.add("web", controller=None)),
        ("unknown-controller", sets(owners={})),
        ("mirror-pod", lambda fake: fake.add("web", mirror=True)),
        ("system-critical", lambda fake: fake.add("web", priority=2_000_000_000)),
        ("opted-out", lambda fake: fake.add("web", annotations={markers.EVICT: "false"})),
        ("opted-out", owner(annotations={markers.HOLD: "true"})),
        ("opted-out", sets(namespace=Namespace("default", annotations={markers.HOLD: ""}))),
        ("window", owner(annotations={markers.WINDOW: NIGHT})),
        ("window", owner(annotations={markers.WINDOW: "whenever"})),
        ("unready", lambda fake: fake.change("web-1", health=UNREADY)),
        ("unready", lambda fake: fake.nodes.update(away=Node("away", ready=False))),
        ("unready", just_started),
        ("resized", lambda fake: fake.add("web", resized=True)),
        ("no-room", lambda fake: fake.add("crowd", replicas=10, node="home")),
        ("no-room", partial(crowd, cpu=501)),
        ("node-unfit", sets(nodes={})),
        ("node-unfit", home(ready=False)),
        ("node-unfit", home(cordoned=True)),
        ("node-unfit", home(taints=(Taint("gpu", "NoSchedule"),))),
        ("node-unfit", home(taints=(Taint("karpenter.sh/disrupted", "PreferNoSchedule"),))),
        ("pdb", sets(budgets=(budget(),))),
        ("overlapping-pdbs", sets(budgets=(budget("a", 5), budget("b", 5)))),
        ("api-error", sets(broken={"read_scene"})),
    ],
)
async def test_a_fresh_fact_refuses_the_command_and_spends_nothing(fake, reason, change):
    change(fake)
    outcome = await execute(fake.command("web-0"), fake, APPLY)
    assert (outcome.result, outcome.reason) == (Result.REFUSED, reason)
    assert outcome.detail
    assert "evict" not in fake.calls and not fake.ledger.intents


@pytest.mark.parametrize(
    "change",
    [
        lambda fake: fake.pods.pop("web-0"),
        lambda fake: fake.change("web-0", deleted=1),
        lambda fake: fake.recreate("web-0"),
        lambda fake: fake.change("web-0", node="elsewhere"),
        owner(rolling_out=True),
        owner(desired=3),
        argo_rollout,
    ],
)
async def test_a_command_that_events_overtook_is_superseded(fake, change):
    command = fake.command("web-0")
    change(fake)
    assert (await execute(command, fake, APPLY)).result == Result.SUPERSEDED
    assert "evict" not in fake.calls


async def test_what_does_not_concern_the_pod_does_not_stop_it(fake):
    fake.add("web", tolerations=(Toleration("gpu", "Exists"),), priority=2_000_000_000)
    home(taints=(Taint("gpu", "NoSchedule"), Taint("soft", "PreferNoSchedule")))(fake)
    fake.budgets = (budget(selector=equality_selector({"app": "db"})), budget("none", 0, None))
    command = fake.command("web-0", waivers=Waivers(system_critical=True), windows=("11:00-13:00",))
    assert (await execute(command, fake, APPLY)).result == Result.EVICTED


async def test_a_dry_run_touches_nothing(fake):
    outcome = await execute(fake.command("web-0"), fake, Rules())
    assert (outcome.result, outcome.reason, fake.calls) == (Result.REFUSED, "dry-run", [])


@pytest.mark.parametrize(("own", "sent"), [(NIGHT, "00:00-24:00"), ("00:00-24:00", NIGHT)])
async def test_the_executors_window_and_the_hubs_must_both_be_open(fake, own, sent):
    command = fake.command("web-0", windows=(sent,))
    assert (await execute(command, fake, replace(APPLY, windows=(own,)))).reason == "window"


@pytest.mark.parametrize(("steering", "namespace"), [(False, "default"), (True, "kube-system")])
async def test_a_move_that_needs_steering_is_refused_without_it(fake, steering, namespace):
    command = fake.command("web-0", steer=True, namespace=namespace)
    outcome = await execute(command, fake, replace(APPLY, steering=steering))
    assert outcome.reason == "needs-steering"


@pytest.mark.parametrize("slow_call", ["read_ledger", "read_scene", "swap_ledger"])
async def test_a_command_that_expires_on_the_way_is_not_carried_out(fake, slow_call):
    command = fake.command("web-0", expires_at=fake.time + 1)
    fake.before[slow_call] = lambda: sets(time=fake.time + 2)(fake)
    assert (await execute(command, fake, APPLY)).result == Result.EXPIRED
    assert "evict" not in fake.calls and not fake.ledger.intents


async def test_a_call_ends_within_ten_seconds_of_expiry(fake):
    command = fake.command("web-0", expires_at=fake.time + 0.5)
    await execute(command, fake, APPLY)
    assert fake.time < fake.deadlines[0] <= command.expires_at + 10


async def test_an_old_command_costs_one_read(fake):
    outcome = await execute(fake.command("web-0", expires_at=fake.time - 3600), fake, APPLY)
    assert (outcome.result, fake.calls) == (Result.EXPIRED, ["read_ledger"])


async def test_a_clean_up_ignores_unready_siblings_but_spares_a_recovered_pod(fake):
    fake.change("web-1", health=UNREADY)
    command = fake.command("web-0", unhealthy=True, to_node=None)
    assert (await execute(command, fake, APPLY)).result == Result.SUPERSEDED
    fake.change("web-0", health=UNREADY)
    assert (await execute(replace(command, move="again"), fake, APPLY)).result == Result.EVICTED


async def test_a_failed_pod_is_cleaned_up_after_its_owner_has_gone(fake):
    fake.owners.clear()
    fake.change("web-0", health=PodHealth("Failed", ready=False))
    command = fake.command("web-0", unhealthy=True, to_node=None)
    assert (await execute(command, fake, APPLY)).result == Result.EVICTED


async def test_a_background_eviction_under_way_is_not_requested_again(fake):
    marks = {markers.REQUEST_EVICT_ONLY: "", markers.EVICTION_IN_PROGRESS: ""}
    fake.add("web", annotations=marks)
    outcome = await execute(fake.command("web-0", background=True), fake, APPLY)
    assert outcome.result == Result.IN_BACKGROUND and "evict" not in fake.calls


@pytest.mark.parametrize(("others", "result"), [(0, Result.REFUSED), (1, Result.EVICTED)])
async def test_a_budget_whose_status_still_counts_a_lost_pod_is_counted_again(fake, others, result):
    fake.add("db", replicas=others)
    fake.budgets = (replace(budget(allowed=1), healthy=3, desired_healthy=2),)
    assert (await execute(fake.command("web-0"), fake, APPLY)).result == result


@pytest.mark.parametrize(
    ("requests", "unchecked"),
    [({"cpu": 500}, ()), ({"cpu": 501}, ("NodeResourcesFit",)), ({"example.com/seat": 1}, ())],
)
async def test_room_is_counted_as_the_pods_scheduler_counts_it(fake, requests, unchecked):
    crowd(fake, **requests)
    command = fake.command("web-0", unchecked=unchecked)
    assert (await execute(command, fake, APPLY)).result == Result.EVICTED
