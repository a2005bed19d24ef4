"""`history`, `why`, `explain` and the store's upkeep tell of operations on whole nodes."""

import pytest

from roost.audit.times import format_time
from roost.domain.commands import Evict
from roost.domain.events import Deleted, Outcome, Result
from roost.store.queries import MoveFilter, moment
from roost.store.queries_operations import list_operations
from roost.store.upkeep import prune, rebuild
from tests.audit.conftest import Site
from tests.support.clearings import (
    CONSOLIDATE,
    HALF_FULL,
    MAKE_ROOM,
    NODES,
    PODS,
    Clearings,
    pending,
)
from tests.support.manifests import HOSTNAME, pdb, pod, prefers, running


@pytest.fixture(params=["sqlite", "postgres"])
def both(request, capsys, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return Site(capsys, tmp_path / "both", url)


def record(site, *steps, pods=PODS, surge=False):
    async def play(database):
        hub = await type("Hub", (Clearings,), {"surge": surge}).start(database, NODES, pods)
        for step in steps:
            await step(hub)
        return hub

    return site.run(play)


def order(hub):
    return hub.order("a")


def until_the_last_eviction(hub):
    return hub.play(lambda command: isinstance(command, Evict) and command.pod == "x-1")


def operations(site, *filters):
    return site.json("history", *filters)["operations"]


def story(site, place=-1):
    return site.json("why", operations(site)[place]["id"][:10])["operation"]


def steps(told):
    return [step["step"] for step in told["steps"]]


def test_a_drain_is_told_step_by_step_and_its_moves_name_it(both):
    record(both, order, Clearings.play, lambda hub: hub.put(pod("bare", "b")))
    told = story(both)
    drain = told["operation"]
    assert (drain["goal"], drain["state"], drain["nodes"]) == ("drain a", "done", ["a"])
    assert (drain["planned_moves"], drain["evicted"], drain["landed"]) == (3, 3, 3)
    assert told["trigger"]["summary"] == "node a got the annotation roost.dev/drain"
    assert steps(told) == [
        *("started", "command", "outcome", "step-done"),
        *("vacating", "step-done", "command", "outcome", "done"),
    ]
    assert told["moves"] == both.json("history", "--operation", drain["id"][:6])["moves"] != []
    assert both.json("history", "--operation", "zz") == {
        "moves": [],
        "operations": [],
        "vetoes": [],
    }
    first = told["moves"][0]["id"]
    assert drain["id"] in both.json("why", first)["story"]["trigger"]["summary"]
    assert "part of the operation to drain a" in both.roost("why", first).out
    text = both.roost("why", drain["id"]).out
    assert text.index("cordon a") < text.index("leave the cordon") < text.index(first)
    assert both.roost("history").out.split()[-4:] == ["done", "3/3", "drain", "a"]
    assert both.roost("replay", "--verify").status == 0
    assert both.json("replay", "--enable", "RemoveDuplicates")["by_verdict"]


def test_filters_select_by_its_own_nodes_or_by_its_moves(both):
    async def drain_an_empty_node(hub):
        await hub.order("c")
        await hub.play()

    record(both, drain_an_empty_node, order, Clearings.play)

    def goals(*filters):
        return [each["goal"] for each in operations(both, *filters)]

    assert goals() == ["drain c", "drain a"]
    assert (goals("--node=c"), goals("--node=b"), goals("--node=%")) == (
        ["drain c"],
        ["drain a"],
        [],
    )
    assert goals("-n", "shop") == goals("--limit=1") == goals("--workload=x") == ["drain a"]
    assert goals("--state=missed") == goals("--since=1h") == []
    assert "drain c" in both.roost("history", "--node=c").out


def test_a_blocked_order_says_what_is_in_the_way_and_later_what_let_it_begin(empty):
    def clear_the_way(hub):
        [bare] = (each for each in hub.state.cluster.pods.values() if each.name == "bare")
        return hub.send(Deleted("Pod", bare.uid))

    record(empty, order, Clearings.play, clear_the_way, pods=(PODS, pod("bare", "a")))
    answer, drain = story(empty, 0), story(empty, 1)
    assert (answer["operation"]["purpose"], answer["moves"]) == ("answer", [])
    assert answer["operation"]["detail"].startswith("1 pod is in the way: default/bare")
    assert "no-controller" in empty.roost("why", answer["operation"]["id"]).out
    assert drain["operation"]["state"] == "running"
    assert [event["what"] for event in drain["trigger"]["events"]] == [
        "node a got the annotation roost.dev/drain",
        "pod default/bare on a is gone",
    ]


def test_it_waits_for_a_budget_and_is_undone_when_its_order_is_withdrawn(empty):
    states = []

    async def note(hub):
        [found], _ = await list_operations(hub.owner.database, MoveFilter())
        states.append((found.state, found.detail))

    async def shut(hub):
        await hub.order("a")
        await hub.put(pdb("x", allowed=0, healthy=2))
        await hub.play()

    def withdraw(hub):
        return hub.order("a", text=None)

    record(empty, shut, note, withdraw, note, Clearings.play, note)
    why = "the order was withdrawn"
    assert states[0][0] == "waiting" and "default/x-0 cannot leave a" in states[0][1]
    assert states[1:] == [("undoing", why), ("undone", why)]
    assert steps(story(empty))[-5:] == ["waiting", "undoing", "command", "outcome", "undone"]


def test_a_refused_mark_is_told_with_the_executors_words(empty):
    def refuse(hub):
        return hub.send(Outcome(hub.edge.inbox.pop().move, Result.REFUSED, "forbidden", "no patch"))

    record(empty, order, refuse, refuse)
    told = story(empty, 0)
    assert (told["operation"]["state"], told["operation"]["detail"]) == ("undone", "no patch")
    assert told["steps"][2]["detail"] == "refused: forbidden: no patch"


def test_it_outlasts_pruning_and_rebuilding_with_all_its_moves(both, empty, tmp_path):
    hub = record(both, order, until_the_last_eviction, Clearings.snapshot, Clearings.play)
    before = both.json("history")
    assert both.run(lambda database: prune(database, "prod", 0))
    assert both.json("history") == before
    both.sql("UPDATE operations SET state = 'waiting', detail = 'rot'")
    both.run(lambda database: rebuild(database, "prod"))
    assert both.json("history") == before
    assert steps(story(both)) == ["started", "step-done", "command", "outcome", "done"]

    both.roost("journal", "export", tmp_path / "out.gz", "--cluster=prod")
    empty.roost("journal", "import", tmp_path / "out.gz")
    assert [(each["goal"], each["state"]) for each in operations(empty)] == [("drain a", "done")]

    async def prune_all(database):
        hub.owner.database = database
        await hub.snapshot()
        await prune(database, "prod", 0)

    both.run(prune_all)
    assert both.json("history") == {"moves": [], "operations": [], "vetoes": []}


def test_retiring_ends_only_what_is_open(both):
    async def retire(hub):
        await hub.order("c")
        await hub.store(hub.core.retire("retired", hub.now))

    record(both, order, Clearings.play, retire)
    before = done, dropped = operations(both)
    assert (done["state"], dropped["state"]) == ("done", "undone")
    assert dropped["detail"] == "the cluster was retired; its marks were left as they stood"
    both.run(lambda database: rebuild(database, "prod"))
    assert operations(both) == before


@pytest.mark.parametrize("surge", [False, True])
def test_the_move_that_room_is_made_for_belongs_to_the_operation(empty, surge):
    pods = running("x", "a", cpu=4), running("web", "b", cpu=1, affinity=prefers(HOSTNAME, "a"))
    record(empty, lambda hub: hub.configure(MAKE_ROOM), Clearings.play, pods=pods, surge=surge)
    told = story(empty)
    assert [move["pod"] for move in told["moves"]] == ["x-0", "web-0"]
    assert (told["operation"]["planned_moves"], told["operation"]["landed"]) == (2, 2)
    assert "evict default/web-0" in [step["detail"] for step in told["steps"]]
    last = empty.json("why", told["moves"][1]["id"])["story"]
    assert last["operation"]["goal"] == "make room on a for default/web-0"
    assert steps(last)[-4:] == ["command", "outcome", "evicted", "landed"]
    assert empty.roost("replay", "--verify").status == 0


def test_consolidation_is_set_off_by_its_policy(empty):
    record(empty, lambda hub: hub.configure(CONSOLIDATE), Clearings.play, pods=HALF_FULL)
    told = story(empty, 0)
    assert (told["operation"]["strategy"], told["order"]) == ("Consolidate", None)
    assert told["trigger"]["summary"].startswith("the policy and options were set")


def explained(site, hub, target):
    return site.json("explain", target, "--at", format_time(moment(hub.now + 1)))


def test_a_pod_that_waits_its_turn_in_a_drain_is_not_said_to_stay(empty):
    hub = record(empty, order, lambda hub: hub.play(lambda command: isinstance(command, Evict)))
    answer = explained(empty, hub, "default/x-1")
    assert (answer["action"], answer["reason"]) == ("hold", "waiting")
    assert answer["verdict"].endswith("is under way, to drain a.")


def test_a_pending_pod_is_told_of_the_room_that_is_being_made(empty):
    pods = HALF_FULL, pending()
    hub = record(empty, lambda hub: hub.configure(MAKE_ROOM), pods=pods)
    [making] = operations(empty)
    answer = explained(empty, hub, "default/big-0")
    assert [answer["to"]] == making["nodes"] and making["id"] in answer["verdict"]
