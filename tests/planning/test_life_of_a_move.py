"""`decide` and `evolve` together: every end of a move, and what follows from it."""

from itertools import count

import pytest
from msgspec.structs import replace

from roost.domain.durations import Rate
from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result, Upserted, WatcherStatus
from roost.journal.entries import Entry, ExecutorLost, Paused, Resumed
from roost.journal.evolve import evolve
from roost.planning.decide import decide
from roost.planning.plan import plan
from roost.planning.search.memory import Memory
from roost.policy.model import DEFAULT_POLICY
from tests.support.both_ways import decide_both_ways
from tests.support.manifests import HOSTNAME, affinities, node, pdb, prefers, running, taint
from tests.support.planning import NOW, facts_of, policy_with, state_of

HOME = prefers(HOSTNAME, "home")
NODES = [node("a"), node("b"), node("home")]


def web(name="web", placement="ab", **options):
    return running(name, list(placement), **({"affinity": HOME} | options))


class Hub:
    """Makes every round from a snapshot too, so all that is tested survives a restart."""

    def __init__(self, *objects, **options):
        self.state = state_of(*objects, **({"apply": True} | options))
        self.now, self.ends, self.serial, self.review_at = NOW, [], count(), None
        self.told, self.memory = [], Memory()
        self.tell(ExecutorStatus(apply=True))

    def tell(self, *changes):
        self.told += changes
        for change in changes:
            evolve(self.state, Entry(self.now, change))

    def see(self, *objects):
        self.tell(*map(Upserted, facts_of(*objects)))

    def decide(self):
        return decide_both_ways(self.state, self.now, memory=self.memory, restored=True)

    def think(self, after=0):
        """The moves that were opened."""
        self.now += after
        opened = []
        while True:
            round_, self.review_at = self.decide()
            if round_.empty:
                return opened
            self.tell(round_)
            opened += round_.opened
            self.ends += [t.state for t in round_.transitions if t.state.ends]

    def evict(self, move, to="home", ready=True):
        old = self.state.cluster.pods[move.command.pod_uid]
        self.tell(Outcome(move.id, Result.EVICTED, evicted_at=self.now), Deleted("Pod", old.uid))
        health = replace(old.health, ready=ready)
        new = replace(old, uid=f"new-{next(self.serial)}", node=to, health=health)
        self.see(new)
        return new

    @property
    def held(self):
        return sorted(hold.reason for hold in self.state.book.held.values())


def test_a_workload_moves_one_pod_at_a_time_until_the_replacement_is_ready():
    hub = Hub(NODES, web())
    [first] = hub.think()
    starting = hub.evict(first, ready=False)
    assert (hub.think(after=60), hub.held) == ([], ["waiting"])
    hub.see(replace(starting, health=replace(starting.health, ready=True)))
    [second] = hub.think()
    hub.evict(second)
    assert (hub.think(), hub.ends, hub.held) == ([], ["landed"] * 2, [])


@pytest.mark.parametrize(
    ("options", "change", "reason"),
    [
        ({"apply": False}, Resumed("x"), "dry-run"),
        ({"policy": replace(DEFAULT_POLICY, dry_run=True)}, Resumed("x"), "dry-run"),
        ({}, ExecutorStatus(apply=False), "dry-run"),
        ({}, ExecutorLost(), "dry-run"),
        ({}, ExecutorStatus(apply=True, paused="on call"), "paused"),
        ({}, Paused("on call"), "paused"),
    ],
)
def test_unless_both_ends_apply_there_are_only_proposals(options, change, reason):
    hub = Hub(NODES, web(placement="a"), **options)
    hub.tell(change)
    assert hub.think() == []
    assert [(h.reason, h.to) for h in hub.state.book.held.values()] == [(reason, "home")]


def test_a_miss_backs_off_for_five_minutes_and_then_twice_that():
    hub = Hub(NODES, web(placement="a"))
    [move] = hub.think()
    for wait in (300, 600):
        hub.evict(move, to="a")
        assert (hub.think(), hub.held) == ([], ["back-off"])
        assert hub.review_at <= hub.now + wait
        assert hub.think(after=wait - 1) == []
        [move] = hub.think(after=1)
    assert hub.ends == ["missed"] * 2


def test_an_unforeseen_node_that_is_better_all_the_same_is_a_landing():
    affinity = affinities(HOME, prefers(HOSTNAME, "b", weight=10))
    hub = Hub(NODES, web(placement="a", affinity=affinity))
    hub.evict(*hub.think(), to="b")
    hub.think()
    assert hub.ends == ["landed"]


@pytest.mark.parametrize("to", [None, "home"])
def test_a_replacement_that_is_never_ready_is_stuck_and_no_sibling_is_touched(to):
    hub = Hub(NODES, web())
    hub.evict(*hub.think(), to=to, ready=False)
    assert (hub.think(), hub.think(after=599), hub.ends) == ([], [], [])
    assert (hub.think(after=1), hub.ends) == ([], ["stuck"])
    assert (hub.think(after=86400), hub.held) == ([], ["unready"])


def test_a_command_without_an_answer_expires_only_once_it_can_no_longer_be_obeyed():
    hub = Hub(NODES, web())
    [move] = hub.think()
    assert (hub.think(after=move.command.expires_at - NOW + 10), hub.ends) == ([], [])
    assert (hub.think(after=20), hub.ends) == ([], ["expired"])
    assert len(hub.think(after=5)) == 1


def test_the_facts_win_over_an_unknown_outcome():
    hub = Hub(NODES, web(placement="a"))
    [move] = hub.think()
    old = hub.state.cluster.pods[move.command.pod_uid]
    hub.tell(Outcome(move.id, Result.UNKNOWN), Deleted("Pod", old.uid))
    hub.see(replace(old, uid="new", node="home"))
    hub.think()
    assert hub.ends == ["landed"]


def test_a_scale_change_supersedes_without_blame():
    objects = web()
    hub = Hub(NODES, objects)
    hub.evict(*hub.think(), to="a", ready=False)
    objects[0]["spec"]["replicas"] = 5
    hub.see(objects[0])
    hub.think()
    assert (hub.ends, hub.state.book.failures) == (["superseded"], {})


def test_a_budget_that_opens_frees_the_move_at_once():
    hub = Hub(NODES, web(), pdb("web", allowed=0))
    assert (hub.think(), hub.held) == ([], ["pdb"] * 2)
    hub.see(pdb("web", allowed=1))
    [move] = hub.think()
    hub.tell(Outcome(move.id, Result.REFUSED, "pdb"))
    assert (hub.think(), hub.ends) == ([], ["refused"])
    hub.see(pdb("web", allowed=2))
    assert len(hub.think(after=0.1)) == 1


def test_a_budget_over_several_workloads_counts_open_moves():
    hub = Hub(NODES, web("x"), web("y"), web("z"), pdb("all", selector={}, allowed=2))
    assert len(hub.think()) == 2


def test_two_budgets_are_reported_once_and_never_tried():
    hub = Hub(NODES, web(placement="a"), pdb("web"), pdb("all", selector={}))
    assert (hub.think(), hub.held, hub.review_at) == ([], ["overlapping-pdbs"], None)
    assert decide(hub.state, NOW + 86400).round.empty


def test_ten_pods_for_one_place_make_the_one_move_that_plan_lists():
    hub = Hub(node("a", 99), node("home", 4), [web(f"w{i}", "a", cpu="3") for i in range(10)])
    [planned] = plan(hub.state, NOW).moves
    [move] = hub.think()
    assert move.command.pod == planned.pod
    hub.evict(move)
    assert (hub.think(), hub.held) == ([], ["no-room"] * 9)


def test_a_move_that_could_overtake_another_and_take_its_room_waits():
    second_best = affinities(
        prefers(HOSTNAME, "home", weight=60), prefers(HOSTNAME, "b", weight=30)
    )
    nodes = [node("a"), node("b"), node("home", pods=1)]
    hub = Hub(nodes, web("first", "a"), web("second", "a", affinity=second_best))
    [move] = hub.think()
    hub.evict(move)
    assert [m.command.to_node for m in hub.think()] == ["b"]


@pytest.mark.parametrize(
    ("limit", "opened"),
    [
        ({}, 4),
        ({"max_in_flight": 3}, 3),
        ({"max_per_namespace": 1}, 1),
        ({"max_per_node": 1}, 2),
        ({"rate": Rate(2, 60)}, 2),
        ({"policy": policy_with(max_total=1)}, 1),
    ],
)
def test_limits(limit, opened):
    hub = Hub(NODES, [web(f"w{i}", "ab"[i % 2]) for i in range(4)], **limit)
    assert len(hub.think()) == opened


@pytest.mark.parametrize(
    "limit", [{"rate": Rate(1, 90)}, {"policy": policy_with(max_total=1), "cycle_s": 90}]
)
def test_limits_over_time_slide(limit):
    hub = Hub(NODES, web(), **limit)
    hub.evict(*hub.think())
    assert (hub.think(after=90), hub.review_at) == ([], NOW + 91)  # with the clock error
    assert len(hub.think(after=1)) == 1


def test_the_fleet_cap_bounds_a_round():
    hub = Hub(NODES, web("x"), web("y"))
    assert len(decide(hub.state, NOW, fleet_slots=1).round.opened) == 1


def tripped():
    hub = Hub(NODES, [web(f"w{i}", "a") for i in range(5)], max_in_flight=1)
    for _ in range(3):
        hub.evict(*hub.think(), to="a")
    assert (hub.think(), hub.held) == ([], ["breaker"] * 5)
    configuration = hub.state.book.configuration
    hub.tell(replace(configuration, settings=replace(configuration.settings, max_in_flight=9)))
    return hub


def test_three_failed_workloads_open_the_breaker_and_resume_closes_it():
    hub = tripped()
    hub.tell(Resumed("on call"))
    assert len(hub.think()) == 2


@pytest.mark.parametrize(("to", "then"), [("home", 4), ("a", 0)])
def test_the_breaker_lets_one_trial_through_after_half_an_hour(to, then):
    hub = tripped()
    assert hub.think(after=1799) == []
    [trial] = hub.think(after=1)
    hub.evict(trial, to=to)
    assert len(hub.think()) == then


def test_a_flapping_node_gets_nothing_until_it_has_settled():
    hub = Hub(node("a"), node("home", cordoned=True), web(placement="a"))
    for _ in range(5):
        hub.see(node("home"))
        assert (hub.think(), hub.think(after=30)) == ([], [])
        hub.see(node("home", cordoned=True))
        assert hub.think(after=30) == []
    hub.see(node("home"))
    assert (hub.think(after=119), hub.held) == ([], ["settling"])
    assert len(hub.think(after=1)) == 1


def test_an_autoscaler_that_undoes_a_move_is_not_fought():
    hub = Hub(
        NODES, node("home-2"), web(placement="a", affinity=prefers(HOSTNAME, "home", "home-2"))
    )
    landed = hub.evict(*hub.think())
    hub.think()
    hub.see(node("home", taints=[taint("karpenter.sh/disrupted")]), replace(landed, node="a"))
    assert (hub.think(after=100), hub.held) == ([], ["back-off"])
    assert [move.command.to_node for move in hub.think(after=300)] == ["home-2"]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_the_next_pod_waits_for_the_replacements_min_ready_seconds(kind):
    objects = web(kind=kind)
    objects[0]["spec"]["minReadySeconds"] = 30
    hub = Hub(NODES, objects)
    assert len(plan(hub.state, NOW).moves) == 2
    [first] = hub.think()
    hub.see(replace(hub.evict(first), created=int(NOW)))
    assert (hub.think(), hub.ends, hub.held) == ([], ["landed"], ["unready"])
    assert hub.review_at == NOW + 30
    assert len(hub.think(after=30)) == 1


@pytest.mark.parametrize(("steering", "reasons"), [(True, []), (False, ["needs-steering"])])
def test_a_plan_and_a_round_agree_on_whether_roost_steers(steering, reasons):
    nodes = [node(f"n{number}") for number in range(300)]
    hub = Hub(NODES, nodes, web(placement="a"), steer=not steering)
    hub.tell(WatcherStatus("1.34.3"), ExecutorStatus(apply=True, steering=steering))
    assert [held.reason for held in plan(hub.state, NOW).held] == reasons
    assert (len(hub.think()), hub.held) == (steering, reasons)


def test_a_dry_run_proposes_every_replica_that_fits_and_holds_the_rest_for_room():
    hub = Hub(node("a", 16), node("home", 10), web(placement="a" * 13, cpu="1"), apply=False)
    assert (hub.think(), hub.held) == ([], ["dry-run"] * 10 + ["no-room"] * 3)
