"""Operations of several steps: in order, checked again before each, and undone in reverse."""

import pytest
from msgspec.structs import replace

from roost.domain.blockers import Cause
from roost.domain.commands import Evict
from roost.domain.durations import Rate
from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result
from roost.domain.facts import Node
from roost.domain.operations import EvictPod, Operation, Origin
from roost.journal.consequences import Consequences
from roost.journal.entries import PLANNER_VERSION, Paused, Round
from roost.journal.snapshot import dump_state
from roost.planning.decide import decide
from roost.planning.operations import PATIENCE_S, UNDO_RETRY_S
from roost.planning.plan import plan
from roost.planning.steps.base import Begun, Review, StepKind
from roost.planning.steps.registry import KINDS
from roost.planning.trial import Trial
from tests.planning.test_life_of_a_move import NODES, Hub, web
from tests.support.hub import pod_named
from tests.support.manifests import HOSTNAME, namespace, node, pdb, prefers
from tests.support.planning import NOW, facts_of, state_of


class Conducted(Hub):
    def start(self, *steps, name="op"):
        operation = Operation(name, "a goal", Origin("a test"), steps)
        self.tell(Round(PLANNER_VERSION, started=(operation,), consequences=Consequences()))

    def evicting(self, name):
        pod = pod_named(self.state.cluster.all_facts(), name)
        names = "RemovePodsViolatingNodeAffinity", "default"
        return EvictPod(pod.namespace, name, pod.uid, "home", *names, "it is part of a plan")

    @property
    def rounds(self):
        return [change for change in self.told if isinstance(change, Round)]

    @property
    def failures(self):
        return [ended.failure for round_ in self.rounds for ended in round_.ended]


@pytest.fixture
def hub():
    hub = Conducted(NODES, web("x", "a"), web("y", "b"))
    hub.start(hub.evicting("y-0"), hub.evicting("x-0"))
    return hub


def test_a_strategys_move_is_an_operation_of_one_step():
    hub = Conducted(NODES, web(placement="a"))
    [move] = hub.think()
    [operation] = hub.rounds[0].started
    assert (operation.id, operation.goal) == (move.operation, move.command.why)
    assert [step.pod for step in operation.steps] == ["web-0"]
    hub.evict(move)
    hub.think()
    assert (hub.failures, hub.state.book.operations) == ([""], {})


def test_steps_go_in_order_each_with_its_own_command_and_no_strategy_takes_a_later_one(hub):
    [first] = hub.think()
    hub.evict(first)
    [second] = hub.think()
    hub.evict(second)
    assert (hub.think(), hub.failures) == ([], [""])
    assert [(m.command.pod, m.operation) for m in (first, second)] == [("y-0", "op"), ("x-0", "op")]
    assert first.id != second.id


def test_a_later_step_keeps_its_room():
    hub = Conducted(node("a"), node("home", pods=2), [web(name, "a") for name in "xyz"])
    hub.start(hub.evicting("z-0"), hub.evicting("y-0"))
    assert [move.command.pod for move in hub.think()] == ["z-0"]
    assert hub.held == ["no-room", "waiting"]
    assert plan(hub.state, NOW).moves == []


@pytest.mark.parametrize("name", ["before", "zz-after"])
def test_one_operation_does_not_take_the_room_of_another(name):
    hub = Conducted(node("a"), node("home", pods=2), [web(each, "a") for each in "xyz"])
    hub.start(hub.evicting("z-0"), hub.evicting("y-0"))
    hub.think()
    hub.start(hub.evicting("x-0"), name=name)
    assert hub.think() == []


def test_a_step_lands_only_where_it_was_planned_to():
    hub = Conducted(NODES, web("x", "a", affinity=prefers(HOSTNAME, "b", "home")))
    hub.start(hub.evicting("x-0"))
    assert (hub.think(), hub.held) == ([], ["would-not-land"])
    hub.tell(ExecutorStatus(apply=True, steering=True))
    assert [move.landings for move in hub.think()] == [("home",)]


def test_waiting_for_the_rate_is_no_reason_to_give_up():
    hub = Conducted(NODES, [web(each, "a") for each in "xyz"], rate=Rate(1, 3600))
    hub.start(hub.evicting("z-0"), hub.evicting("y-0"))
    hub.evict(*hub.think())
    assert (hub.think(), hub.think(after=3000), hub.failures) == ([], [], [])
    assert [move.command.pod for move in hub.think(after=602)] == ["y-0"]


def test_a_step_waits_for_a_blocker_that_can_clear_and_goes_on_when_it_does(hub):
    hub.evict(*hub.think())
    hub.see(pdb("x", allowed=0))
    assert (hub.think(), hub.held, hub.failures) == ([], ["pdb"], [])
    hub.see(pdb("x", allowed=1))
    assert [move.operation for move in hub.think(after=60)] == ["op"]


def test_it_does_not_wait_for_ever(hub):
    hub.evict(*hub.think())
    hub.see(pdb("x", allowed=0))
    hub.think()
    hub.think(after=PATIENCE_S - 1)
    assert (hub.failures, hub.review_at) == ([], NOW + PATIENCE_S)
    hub.think(after=1)
    assert hub.failures == ["PodDisruptionBudget x allows no disruption now"]


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        (lambda hub: hub.tell(Paused("ops")), "ops paused roost"),
        (
            lambda hub: hub.see(namespace("default", None, {"roost.dev/hold": "1"})),
            "roost.dev/hold",
        ),
        (lambda hub: hub.tell(Deleted("Pod", hub.evicting("x-0").pod_uid)), "is gone"),
        (lambda hub: hub.tell(ExecutorStatus(True, commands=("Other",))), "too old"),
    ],
)
def test_a_blocker_that_lasts_ends_it_at_once(hub, change, failure):
    hub.evict(*hub.think())
    change(hub)
    assert hub.think() == []
    assert failure in hub.failures[0] and not hub.state.book.operations


class Marking(StepKind):
    """Stands in for a step that can be undone. It borrows the eviction's types."""

    command = Evict

    def _command(self, step, ids, what):
        return Evict(ids.command, "", step.pod, "", None, None, "", "", what, NOW + 60)

    def reserve(self, step, rehearsal):
        pass

    def release(self, step, rehearsal):
        pass

    def resume(self, operation, rehearsal):
        pass

    def begin(self, step, ids, rehearsal):
        return Begun(self._command(step, ids, "mark"))

    def undo(self, step, ids, state, now, why):
        return self._command(step, ids, "unmark")

    def review(self, operation, state, clock):
        if operation.outcome is None:
            return Review()
        refused = operation.outcome.result is Result.REFUSED
        return Review(done=not refused, failure="refused" if refused else "")


def test_a_failure_undoes_the_steps_in_reverse_and_insists_even_in_a_pause(monkeypatch):
    monkeypatch.setitem(KINDS, EvictPod, Marking())
    hub = Conducted(NODES)
    hub.start(*(EvictPod("", name, "", None, "", "", "") for name in "abc"))
    ok, no, sent, put_off = Result.EVICTED, Result.REFUSED, [], 0
    for result in ok, no, ok, no, no, ok:
        hub.think()
        if sent and sent[-1] == hub.state.book.operations["op"].command:
            assert sent[-1].why == "unmark", "only an undo that failed is put off"
            put_off += 1
            hub.think(after=UNDO_RETRY_S)
        sent.append(hub.state.book.operations["op"].command)
        hub.tell(Outcome(sent[-1].move, result), *([Paused("ops")] if result is no else []))
    hub.think()
    steps = [f"{command.why} {command.pod}" for command in sent]
    assert steps == ["mark a", "mark b", "unmark b", *["unmark a"] * 3]
    assert len({command.move for command in sent}) == len(sent) and put_off == 2
    assert (hub.failures, hub.state.book.operations) == (["refused"], {})


def test_an_executor_that_does_not_know_the_command_is_sent_none():
    hub = Hub(NODES, web(placement="a"))
    hub.tell(ExecutorStatus(apply=True, commands=("Other",)))
    assert (hub.think(), hub.held) == ([], ["old-executor"])
    hub.tell(ExecutorStatus(apply=True))  # The first release names none.
    assert len(hub.think()) == 1


def test_the_fold_takes_a_rounds_consequences_as_they_were_recorded():
    hub = Hub(NODES, web(placement="a"))
    hub.evict(*hub.think(), to="a")
    hub.tell(decide(hub.state, NOW).round)
    missed = decide(hub.state, NOW).round
    [back_off] = missed.consequences.failures.values()
    assert (missed.transitions[0].state, back_off.until) == ("missed", NOW + 300)
    hub.tell(replace(missed, consequences=Consequences()))
    assert (hub.state.book.failures, hub.state.book.breaker.failed) == ({}, ())


def test_a_trial_changes_any_fact_and_takes_it_back():
    state = state_of(NODES, web(), pdb("web"))
    cluster, before = state.cluster, dump_state(state)
    with Trial(cluster) as trial:
        trial.put(replace(cluster.of(Node)["a"], cordoned=True))
        trial.set("Node", "home", None)
        trial.set("PodDisruptionBudget", "default/web", None)
        for fact in facts_of(node("new"), namespace("default")):
            trial.put(fact)
        assert cluster.nodes.names == ["a", "b", "new"] and cluster.nodes.facts[0].cordoned
    assert dump_state(state) == before
    assert cluster.nodes.requested("pods").tolist() == [1, 1, 0]


@pytest.mark.parametrize("cause", Cause)
def test_every_cause_makes_a_sentence_in_which_a_clusters_text_stays_text(cause):
    blocker = cause.of("Kind", "{name}", *["{0}"] * 3)
    expected = cause.sentence.replace("{it}", "Kind {name}").replace("{1}", "{0}")
    assert blocker.detail == expected.replace("{2}", "{0}")


def test_a_controller_of_the_kind_cluster_is_not_the_cluster():
    assert "how Cluster db replaces" in Cause.UNKNOWN_CONTROLLER.of("Cluster", "db").detail
