"""What-if on the pure core."""

import re

import pytest

from benchmarks.production_like import generate
from roost.domain.aside import REQUESTS, Aside
from roost.domain.errors import InputError
from roost.domain.scope import Scope
from roost.domain.stand_ins import stand_in
from roost.policy.scheduler_config import scheduler_config_of
from roost.whatif.answer import within
from roost.whatif.question import read_question
from roost.whatif.what_if import WhatIf
from tests.support import manifests as m
from tests.support.manifests import HOSTNAME, ZONE, node, pod, running
from tests.support.planning import NOW, facts_of, state_of
from tests.support.surges import with_last_released

PAIR = [node("a", 4), node("b", 4)]


def asked(state, *without, with_=(), each=None, **options):
    return WhatIf(state, NOW, read_question(without, with_, each), **options)


def losing(name, *objects, with_=(), **options):
    return asked(state_of(*objects, **options), *[name] * bool(name), with_=with_).answer()


def names(rows):
    return [row.pod for row in rows]


def missing(answer):
    return {each.like: each.count for each in answer.missing_nodes}


def with_disks(name, places, **options):
    """A StatefulSet. Each place is a node, and what its volume is tied to."""
    owner = m.stateful_set(name, len(places), **options)
    objects = [owner]
    for number, (host, tie) in enumerate(places):
        claim = f"{name}-data-{number}"
        objects += [m.volume(claim, claim, **tie), m.claim(claim, claim)]
        objects.append(pod(f"{name}-{number}", host, owner, volumes=[m.mounts(claim)]))
    return objects


def test_replicas_on_both_nodes_and_room_to_spare_is_all_clear():
    answer = losing("a", PAIR, running("web", ["a", "b"]), running("logs", ["a"], "DaemonSet"))
    assert answer.all_clear and answer.summary.startswith("All clear")
    assert [(move.pod, move.source, move.to) for move in answer.moves] == [("web-0", "a", "b")]


def test_down_names_the_top_owner_though_its_replacement_fits():
    answer = losing("a", PAIR, running("web", ["a", "a"]), running("api", ["a", "b"]))
    assert answer.down == ["default/Deployment/web"] and not answer.all_clear
    assert [each.prospect for each in answer.outages] == ["returns"]


def test_a_replica_that_is_not_ready_keeps_nothing_up():
    *owners, first, _ = running("web", ["a", "b"])
    assert losing("a", PAIR, owners, first, pod("web-1", "b", owners[-1], ready=False)).down
    assert losing("a", PAIR, node("c", ready=False), running("web", ["a", "c"])).down


def test_the_pods_of_another_revision_keep_it_up():
    top, *old = running("web", ["a"])
    new = m.replica_set("web-new", 1, owner=top)
    assert not losing("a", PAIR, top, old, new, pod("web-new-0", "b", new)).down


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_released_pod_is_missed_until_its_replacement_is_ready(replicas):
    web = with_last_released(running("web", ["a"] * replicas), NOW + 600)
    budget = m.pdb("web", min_available=1)

    def with_replacement(**options):
        return losing("a", PAIR, web, budget, pod("web-new", "b", web[1], **options))

    answer = with_replacement(ready=False)
    assert answer.down == ["default/Deployment/web"] and len(answer.moves) == replicas - 1
    assert [each.prospect for each in answer.outages] == ["returns"]
    assert [(each.left, each.recovers) for each in answer.budgets] == [(0, True)]
    assert with_replacement().all_clear


def test_an_all_clear_does_not_vouch_for_budgets_that_the_input_lacks():
    state = state_of(PAIR, running("web", ["a", "b"]))
    assert "no budget breaks" in asked(state, "a").answer().summary
    state.cluster.listed.remove("PodDisruptionBudget")
    assert "the input has no budgets" in asked(state, "a").answer().summary


def test_a_bare_pod_is_gone_and_takes_no_room():
    answer = losing("a", PAIR, pod("bare", "a", cpu="3"), running("web", ["a", "b"], cpu="1"))
    assert (answer.down, names(answer.gone)) == (["default/Pod/bare"], ["bare"])
    assert names(answer.moves) == ["web-0"] and answer.outages[0].prospect == "stays-down"


def test_a_running_job_starts_again_and_a_finished_one_is_not_missed():
    done = pod("done", "a", m.job("done"), phase="Succeeded")
    answer = losing("a", PAIR, running("batch", ["a"], "Job"), m.job("done"), done)
    assert names(answer.interrupted) == names(answer.moves) == ["batch-0"]
    assert answer.down == ["default/Job/batch"]


@pytest.mark.parametrize(
    ("bound", "needs"),
    [
        ({"min_available": 2}, 2),
        ({"min_available": "34%"}, 2),
        ({"max_unavailable": 1}, 2),
        ({"max_unavailable": 0}, 3),
        ({"max_unavailable": "34%"}, None),
        ({"min_available": 1}, None),
    ],
)
@pytest.mark.parametrize("status", [True, False])
def test_a_budget_breaks_below_what_its_spec_needs(bound, needs, status):
    budget = m.pdb("web", **bound)
    if not status:
        del budget["status"]
    answer = losing("a", PAIR, running("web", ["a", "a", "b"]), budget)
    found = [(each.needs, each.had, each.left, each.recovers) for each in answer.budgets]
    assert found == ([(needs, 3, 1, True)] if needs else []) and answer.all_clear == (not needs)


def test_replacements_compete_for_room_and_the_missing_nodes_count_their_daemons():
    nodes = [node("a", 16), node("b", 4)]
    objects = nodes, running("web", ["a"] * 7, cpu="2"), running("logs", "ab", "DaemonSet", cpu="1")
    answer = losing("a", *objects, m.pdb("web", min_available=3))
    assert len(answer.moves) == 1 and len(answer.stranded) == 6 and missing(answer) == {"b": 6}
    assert answer.stranded[0].why == "Insufficient cpu" and not answer.budgets[0].recovers
    assert not losing("a", *objects, with_=["6:b"]).stranded
    assert len(losing("a", *objects, with_=["5:b"]).stranded) == 1


def test_each_kind_of_node_is_counted_and_a_lost_kind_only_if_no_other_will_do():
    gpu = node("gpu", labels={"kind": "gpu"})
    fussy = running("train", ["gpu"], cpu="7", nodeSelector={"kind": "gpu"})
    objects = gpu, node("b", 1), fussy, running("web", ["gpu", "b"], cpu="1")
    assert missing(losing("gpu", *objects)) == {"gpu": 1}
    by_label = losing("kind=gpu", *objects)
    assert missing(by_label) == {"b": 1}
    assert [(p.pod, p.curable) for p in by_label.stranded] == [("train-0", False), ("web-0", True)]


def test_anti_affinity_needs_a_node_for_each_replica():
    apart = running("web", "abc", affinity=m.avoids("web"))
    answer = asked(state_of(PAIR, node("c", 4), apart), "a,b").answer()
    assert missing(answer) == {"c": 2} and "anti-affinity" in answer.stranded[0].why


def test_no_node_cures_a_volume_in_a_lost_zone_and_later_replicas_wait_for_it():
    nodes = node("a", zone="1"), node("b", zone="2")
    answer = losing(f"{ZONE}=1", nodes, with_disks("db", [("a", {"zone": "1"}), ("a", {})]))
    first, second = answer.stranded
    assert first.why == f"The volume db-data-0 needs {ZONE}=1" and first.in_every_order
    assert "until replica db-0 is Ready" in second.why
    assert not (first.curable or second.curable or answer.missing_nodes)


def test_a_parallel_stateful_set_does_not_wait():
    objects = with_disks("db", [("a", {"node": "a"}), ("a", {})])
    objects[0]["spec"]["podManagementPolicy"] = "Parallel"
    answer = losing("a", PAIR, objects)
    assert (names(answer.stranded), names(answer.moves)) == (["db-0"], ["db-1"])
    assert not answer.stranded[0].curable, "a new node like a has another hostname"


def test_a_volume_in_a_zone_that_is_left_needs_a_node_there():
    nodes = node("a", 2, zone="1"), node("b", 1, zone="1"), node("c", zone="2")
    answer = losing("a", nodes, with_disks("db", [("a", {"zone": "1"})], cpu="2"))
    assert missing(answer) == {"a": 1} and answer.stranded[0].curable


def test_a_stateful_pod_that_is_stuck_on_a_dead_node_is_replaced():
    owner = m.stateful_set("db", 1)
    stuck = pod("db-0", "a", owner, terminating=True)
    assert names(losing("a", PAIR, owner, stuck).moves) == ["db-0"]
    *owners, _ = running("web", ["b"])
    assert not losing("a", PAIR, owners, pod("old", "a", owners[-1], terminating=True)).moves


def test_a_pod_that_is_ending_gives_its_room_unless_it_is_overdue():
    def stranded(ends):
        ending = pod("old", "b", cpu="4", terminating=True, created=ends)
        return names(losing("a", PAIR, ending, running("web", ["a"])).stranded)

    assert (stranded("2030-01-01T00:00:00Z"), stranded(m.LONG_AGO)) == ([], ["web-0"])


def test_a_template_that_names_its_node_strands_its_pod():
    [found] = losing("a", PAIR, running("web", ["a"], nodeName="a")).stranded
    assert (found.why, found.curable) == ("its template names its node", False)


def test_a_pod_follows_the_one_that_its_affinity_needs():
    cache = running("cache", ["a"], affinity=m.joins("web"))
    assert names(losing("a", PAIR, cache, running("web", ["a"])).moves) == ["web-0", "cache-0"]


def test_no_replacement_runs_on_a_node_that_is_not_ready():
    tolerant = running("web", ["a"], tolerations=[{"operator": "Exists"}])
    assert losing("a", node("a"), node("b", ready=False), tolerant).stranded


def test_an_unreachable_zone_holds_back_stateful_pods_and_a_hard_spread():
    nodes = [node(name, zone=name) for name in "abc"]
    honor = m.spread("kind", nodeTaintsPolicy="Honor")
    answer = losing(
        "a",
        nodes,
        running("db", "abc", "StatefulSet"),
        running("strict", "abc", topologySpreadConstraints=[m.spread("strict")]),
        running("kind", "abc", topologySpreadConstraints=[honor]),
    )
    assert names(answer.until_removed) == ["db-0", "strict-0"] and len(answer.moves) == 3
    assert "2 pods return only once the nodes are deleted" in answer.summary


def test_an_order_that_strands_a_pod_is_no_all_clear():
    nodes = node("a", 16), node("b", 4), node("c", 4)
    apps = [running(name, "az", cpu=cpu) for name, cpu in (("big", "4"), ("x", "2"), ("y", "2"))]
    answer = losing("a", nodes, node("z", 8), apps)
    assert not answer.stranded and names(answer.at_risk) == ["big-0"]
    assert not answer.all_clear and answer.summary == "1 pod may be stranded; 1 node is missing."


@pytest.mark.parametrize(
    "spec",
    [
        {"schedulerName": "volcano"},
        {"resourceClaims": [{"name": "gpu"}]},
        {"volumes": [{"name": "scratch", "ephemeral": {}}]},
        {"labels": {"app": "web", "volcano.sh/job-name": "x"}},
    ],
)
def test_a_pod_that_cannot_be_predicted_is_never_fine(spec):
    answer = losing("a", PAIR, running("web", "ab", **spec))
    assert names(answer.unpredictable) == ["web-0"] and not (answer.moves or answer.all_clear)


def test_a_landing_beside_a_pod_of_unknown_size_is_not_fine():
    [odd] = facts_of(pod("odd", "b"))
    odd = stand_in(odd, Aside("it is unreadable", (REQUESTS,)))
    [found] = losing("a", PAIR, odd, running("web", "ab")).unpredictable
    assert "set aside" in found.why


def test_an_operator_is_trusted_only_when_told():
    pods = running("db", "ab", "ReplicaSet")[1:]
    for each in pods:
        each["metadata"]["ownerReferences"][0] |= {"apiVersion": "x.io/v1", "kind": "Database"}
    assert "--controller Database.x.io" in losing("a", PAIR, pods).unpredictable[0].why
    assert losing("a", PAIR, pods, controllers=("database.x.io",)).all_clear


def test_a_pending_pod_is_stranded_only_if_the_loss_takes_its_room():
    waiting = pod("huge", cpu="9"), pod("next", cpu="4")
    objects = PAIR, running("full", ["b"], cpu="4"), waiting
    answer = losing("a", *objects)
    assert (names(answer.stranded), names(answer.pending)) == (["next"], ["huge"])
    assert missing(answer) == {"b": 1}


def test_a_pending_pod_is_ahead_in_the_queue():
    answer = losing(
        "a", node("a", 1), node("b", 2), running("web", "a", cpu="1"), pod("p", cpu="2")
    )
    assert names(answer.stranded) == ["web-0"]


def test_a_new_node_is_whole_whatever_ails_its_model_and_seats_pending_pods():
    sick = node("a", cordoned=True, ready=False, taints=[m.taint("pool", "x")])
    tolerant = pod("p", tolerations=[m.toleration("pool")])
    answer = losing(None, sick, tolerant, pod("q"), with_=["1:a"])
    assert [(each.pod, each.to) for each in answer.seated] == [("p", "a-new-1")]
    assert names(answer.pending) == ["q"]


def urgent(**spec):
    return running("urgent", ["a"], cpu="2", priority=100, **spec)


def test_a_replacement_preempts_the_least_important_and_no_more_than_it_must():
    low, middle = (running(n, "b", cpu="2", priority=p) for n, p in (("low", 1), ("middle", 2)))
    answer = losing("a", PAIR, urgent(), low, middle)
    assert names(answer.preempted) == names(answer.stranded) == ["low-0"]
    assert answer.preempted[0].why == "it makes room for default/urgent-0"
    assert answer.down == ["default/Deployment/urgent"] and missing(answer) == {"b": 1}
    assert [each.preempted for each in answer.outages] == [True, False]


def test_preemption_spares_a_budget_where_it_can():
    apps = [running(name, "b", cpu="2") for name in "xy"]
    for guarded, victim in ("x", "y-0"), ("y", "x-0"):
        budget = m.pdb(guarded, min_available=1, allowed=0, healthy=1)
        assert names(losing("a", PAIR, urgent(), apps, budget).preempted) == [victim]


def test_a_victim_is_placed_in_its_turn():
    answer = losing("a", PAIR, node("c", 1), urgent(), running("low", "bbb", cpu="1"))
    assert [(move.source, move.to) for move in answer.moves] == [("a", "b"), ("b", "c")]


def test_preemption_for_anti_affinity_takes_only_the_pod_in_the_way():
    others = running("rival", "b"), running("idle", "b")
    answer = losing("a", PAIR, urgent(affinity=m.avoids("rival")), others)
    assert names(answer.preempted) == ["rival-0"]


def test_a_preempted_daemon_goes_nowhere_else():
    answer = losing("a", PAIR, node("c", 1), urgent(), running("d", "b", "DaemonSet", cpu="3"))
    assert names(answer.stranded) == ["d-0"]


def test_nothing_is_preempted_where_the_pod_or_its_scheduler_forbids_it():
    low = running("low", "b", cpu="4")
    off = {"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    for answer in (
        losing("a", PAIR, urgent(preemptionPolicy="Never"), low),
        losing("a", PAIR, urgent(), low, scheduler=scheduler_config_of(head | {"profiles": [off]})),
    ):
        assert names(answer.stranded) == ["urgent-0"] and not answer.preempted


@pytest.mark.parametrize("without", ["idle", "cut", f"{ZONE}=cut"])
def test_the_pods_of_absent_nodes_are_lost_and_nothing_is_all_clear(without):
    answer = losing(without, PAIR, node("idle"), running("web", ["a", "cut"]))
    assert (answer.absent_nodes, names(answer.moves)) == (["cut"], ["web-1"])
    assert not answer.all_clear


def test_an_input_without_pods_is_no_all_clear():
    state = state_of(PAIR)
    state.cluster.listed = {"Node"}
    assert asked(state, "a").answer().summary.startswith("The input has no pods")


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ({"without": ["wroker-1"]}, "did you mean worker-1?"),
        ({"without": ["zone=z1"]}, f"did you mean {ZONE}?"),
        ({"without": [f"{ZONE}=z9"]}, "its values are 'z1'"),
        ({"without": [""]}, "neither NODE nor LABEL=VALUE"),
        ({"without": ["a!=b"]}, "neither NODE nor LABEL=VALUE"),
        ({"without": ["a=b,c=d"]}, "takes one LABEL=VALUE"),
        ({"with_": ["worker-1"]}, "is not N:NODE"),
        ({"with_": ["0:worker-1"]}, "is not N:NODE"),
        ({"with_": ["2:nobody"]}, "no node named 'nobody'"),
        ({"with_": ["5001:worker-1"]}, "at most 5,000"),
        ({"each": "rack"}, "no node has the label rack"),
        ({"each": "a=b"}, "takes a label's key"),
        ({}, "say what to suppose"),
    ],
)
def test_a_slip_is_an_error_and_not_an_all_clear(question, said):
    with pytest.raises(InputError, match=re.escape(said)):
        asked(state_of(node("worker-1", zone="z1")), *question.pop("without", ()), **question)


@pytest.fixture(scope="module")
def crowded():
    return state_of(generate(12, seed=3, load=0.75))


def test_each_is_the_same_as_one_at_a_time_and_leaves_the_state_as_it_was(crowded):
    before = list(crowded.cluster.all_facts())
    each = asked(crowded, each=ZONE)
    for value in each.values:
        answer, alone = each.answer(value), asked(crowded, f"{ZONE}={value}").answer()
        assert answer.stranded and answer.missing_nodes
        assert (answer.moves, answer.stranded) == (alone.moves, alone.stranded)
        more = [f"{nodes.count}:{nodes.like}" for nodes in answer.standby_nodes]
        mended = asked(crowded, f"{ZONE}={value}", with_=more).answer()
        assert names(mended.stranded) == [p.pod for p in answer.stranded if not p.curable]
    assert list(crowded.cluster.all_facts()) == before


def test_every_lost_pod_is_accounted_for_once(crowded):
    answer = asked(crowded, f"{HOSTNAME}=node-0000", "node-0001").answer()
    lost = [p.name for n in answer.lost_nodes for p in crowded.cluster.pods_on(n)]
    told = names([*answer.moves, *answer.stranded, *answer.unpredictable, *answer.gone])
    assert sorted(told) == sorted(n for n in lost if not n.startswith(("logs", "node-metrics")))


def test_losing_every_node_strands_every_pod():
    spread = running("web", "ab", topologySpreadConstraints=[m.spread("web", HOSTNAME)])
    answer = losing("a,b", PAIR, spread, with_disks("db", [("a", {})], priority=5))
    assert not answer.moves and {pod.why for pod in answer.stranded} == {"no Ready node is left"}
    assert all(pod.curable for pod in answer.stranded)


def test_work_that_is_broken_off_leaves_the_state_as_it_was(crowded):
    before, ticks = list(crowded.cluster.all_facts()), list(range(60))
    with pytest.raises(IndexError):
        asked(crowded, f"{ZONE}=zone-a", tick=ticks.pop).answer()
    assert list(crowded.cluster.all_facts()) == before


def test_a_limited_reader_gets_the_verdict_of_their_own_namespaces():
    theirs = running("secret", "a", cpu="5", namespace="other")
    answer = losing("a", PAIR, running("web", "ab"), theirs)
    own = within(answer, Scope(("default",)))
    assert own.all_clear and not answer.all_clear and "secret" not in repr(own)
