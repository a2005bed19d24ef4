"""A round's forecasts and holds are bounded, and still no pod is overlooked or left unlisted."""

import pytest
from msgspec.structs import replace

from roost.domain.events import Deleted
from roost.journal.entries import Round
from roost.planning.decide import decide
from roost.planning.forecast.landing import Forecaster
from roost.planning.search import rounds as search
from roost.planning.search import sweep
from roost.policy import model
from tests.planning.test_life_of_a_move import Hub
from tests.support.hub import pod_named
from tests.support.manifests import HOSTNAME, node, pod, prefers, running, taint
from tests.support.planning import policy_with


@pytest.fixture
def forecasts(monkeypatch):
    """Makes the bounds small, and lists the pods that are forecast."""
    monkeypatch.setattr(search, "ROUND_EFFORT", 24)
    monkeypatch.setattr(search, "MOST_HOLD_CHANGES", 20)
    monkeypatch.setattr(sweep, "EFFORT", 12)
    monkeypatch.setattr(Hub, "decide", lambda hub: decide(hub.state, hub.now, memory=hub.memory))
    seen, forecast = [], Forecaster.forecast
    monkeypatch.setattr(
        Forecaster,
        "forecast",
        lambda self, pod, *rest: seen.append(pod) or forecast(self, pod, *rest),
    )
    return seen


def wanting_home(count, cpu="2"):
    home = prefers(HOSTNAME, "home")
    return [running(f"w{n:03}", "a", cpu=cpu, affinity=home) for n in range(count)]


def full_home():
    return (
        node("a", 999, pods=999),
        node("home", 2),
        pod("big", "home", cpu="1"),
        pod("small", "home", cpu="1"),
    )


def swept(hub):
    """The moves that are opened until the sweep has got round."""
    opened = hub.think()
    while not opened and hub.review_at:
        opened = hub.think(after=hub.review_at - hub.now)
    return opened


def rounds(hub):
    return [change for change in hub.told if isinstance(change, Round)]


@pytest.mark.parametrize("nodes", [4, 40])
def test_forecasts_follow_the_moves_that_may_open_and_not_the_pods_that_are_misplaced(
    forecasts, nodes
):
    hosts = [f"n{n}" for n in range(nodes)]
    loads = [running(f"{host}-{n}", [host], cpu="1") for host in hosts for n in range(7)]
    low = policy_with(model.LowNodeUtilization(thresholds={"cpu": 20}, targets={"cpu": 50}))
    hub = Hub(
        [node(host, 8) for host in hosts], node("empty", 999), loads, policy=low, max_in_flight=2
    )
    assert len(hub.think()) == len(forecasts) == 2
    assert hub.held == ["waiting"] * (7 * nodes - 2)


def test_every_held_pod_is_listed_over_several_rounds_and_then_the_hub_rests(forecasts):
    hub = Hub(full_home(), wanting_home(100))
    assert (hub.think(), hub.held) == ([], ["no-room"] * 100)
    assert max(len(round_.held) for round_ in rounds(hub)) <= 24 + 20
    swept(hub)
    forecasts.clear()
    assert (hub.think(after=3600), len(forecasts)) == ([], 0)


@pytest.mark.parametrize("name", ["a-first", "w050x", "z-last"])
@pytest.mark.parametrize("apply", [True, False])
def test_the_one_pod_that_could_go_is_found_among_many_that_still_cannot(forecasts, name, apply):
    lucky = running(name, "a", cpu="1", affinity=prefers(HOSTNAME, "home"))
    hub = Hub(full_home(), wanting_home(100), lucky, apply=apply)
    hub.think()
    hub.tell(Deleted("Pod", pod_named(hub.state.cluster.all_facts(), "small").uid))
    moved = [move.command.pod for move in swept(hub)]
    proposed = [hold.pod for hold in hub.state.book.held.values() if hold.to]
    assert moved + proposed == [f"{name}-0"]


def test_a_sweep_finds_room_on_a_node_that_no_blocker_names(forecasts):
    homes = prefers(HOSTNAME, "home", "villa")
    villa = node("villa", 2), pod("guest", "villa", cpu="2")
    lucky = running("lucky", "a", cpu="2", affinity=homes)
    hub = Hub(full_home(), villa, wanting_home(100), lucky)
    assert swept(hub) == []
    hub.tell(Deleted("Pod", pod_named(hub.state.cluster.all_facts(), "guest").uid))
    assert [move.command.pod for move in swept(hub)] == ["lucky-0"]


def test_a_sweep_gets_round_the_plights_long_before_it_gets_round_the_pods(forecasts):
    home = {"affinity": prefers(HOSTNAME, "home")}
    crowd = [running(f"w{n}", ["a"] * 15, cpu=f"{1001 + n}m", **home) for n in range(20)]
    lucky = running("lucky", "a", cpu="2", affinity=prefers(HOSTNAME, "home", "villa"))
    hub = Hub(full_home(), node("villa", 2), pod("guest", "villa", cpu="2"), crowd, lucky)
    assert swept(hub) == []
    agenda = hub.memory.agenda
    [place] = min(agenda.ring_of.values(), key=len)
    hub.state.book.sweep = replace(hub.state.book.sweep, after=place)  # It has just had its turn.
    forecasts.clear()
    hub.tell(Deleted("Pod", pod_named(hub.state.cluster.all_facts(), "guest").uid))
    assert [move.command.pod for move in swept(hub)] == ["lucky-0"]
    assert len(forecasts) < len(agenda.ring) / 3


def test_a_moment_that_a_forecast_waited_for_has_the_sweep_go_round_again(forecasts, monkeypatch):
    hub, forecast = Hub(full_home(), wanting_home(60)), Forecaster.forecast
    moment, seen_since = hub.now + 3600, set()

    def minding_the_time(self, pod, *rest):
        if pod.name == "w007-0":
            self._odds._clock.reached(moment)
        seen_since.update([pod.name] * (hub.now >= moment))
        return forecast(self, pod, *rest)

    monkeypatch.setattr(Forecaster, "forecast", minding_the_time)
    assert swept(hub) == []
    assert len(seen_since) == 60


def test_between_sweeps_churn_costs_no_forecast_and_a_returned_node_wakes_its_pod(forecasts):
    lucky = running("lucky", "a", affinity=prefers(HOSTNAME, "villa"))
    hub = Hub(full_home(), node("villa", cordoned=True), wanting_home(100), lucky, settle_s=0)
    hub.think()
    forecasts.clear()
    hub.see(pod("passing", "a"))
    assert (hub.think(), forecasts) == ([], [])
    hub.see(node("villa"))
    assert [move.command.pod for move in hub.think()] == ["lucky-0"]


@pytest.mark.parametrize("settle_s", [0, 4])
def test_a_returned_node_wakes_a_pod_whose_blocker_names_another(forecasts, settle_s):
    lucky = running("lucky", "a", cpu="2", affinity=prefers(HOSTNAME, "home", "villa"))
    villa = node("villa", 2, cordoned=True)
    hub = Hub(full_home(), villa, wanting_home(100), lucky, settle_s=settle_s)
    hub.think()
    assert {hold.blocker.name for hold in hub.state.book.held.values()} == {"home"}
    hub.see(node("villa", 2))
    opened = hub.think() + hub.think(after=settle_s)
    assert [move.command.pod for move in opened] == ["lucky-0"]


def test_between_sweeps_a_dry_run_forecasts_only_what_is_new(forecasts):
    hub = Hub(node("a", 999), node("home", 5), wanting_home(2), apply=False)
    hub.think()
    forecasts.clear()
    hub.see(running("late", "a", cpu="2", affinity=prefers(HOSTNAME, "home")))
    hub.think()
    assert {each.name for each in forecasts} == {"late-0"}
    assert hub.held == ["dry-run", "dry-run", "no-room"]


def test_room_for_any_of_them_is_seen_in_the_very_next_round(forecasts):
    hub = Hub(full_home(), wanting_home(100, cpu="1"))
    hub.think()
    before = len(rounds(hub))
    hub.tell(Deleted("Pod", pod_named(hub.state.cluster.all_facts(), "small").uid))
    assert len(hub.think()) == len(rounds(hub)[before].opened) == 1


def test_a_pod_that_sleeps_for_one_strategy_is_awake_for_a_higher_one(forecasts):
    hub = Hub(full_home(), node("b"), wanting_home(100))
    hub.think()
    before = len(rounds(hub))
    hub.see(node("a", 999, pods=999, taints=[taint("retired")]))
    hub.think()
    assert rounds(hub)[before].opened


@pytest.mark.parametrize("dear", range(4))
def test_a_sweep_that_gets_round_only_from_some_starts_comes_to_rest(forecasts, monkeypatch, dear):
    hub, forecast = Hub(full_home(), wanting_home(4)), Forecaster.forecast

    def dear_for_one(self, pod, *rest):
        self.effort += sweep.EFFORT * (pod.name == f"w{dear:03}-0")
        return forecast(self, pod, *rest)

    monkeypatch.setattr(Forecaster, "forecast", dear_for_one)
    hub.think()
    for _ in range(10):
        hub.think(after=60)
    before = len(rounds(hub))
    for _ in range(10):
        hub.think(after=60)
    assert len(rounds(hub)) == before
