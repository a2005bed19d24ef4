"""`history`, `why`, `explain --at` and `clusters` tell each step of a surge, and any downtime."""

import pytest

from roost.audit.times import format_time
from roost.domain.commands import Release, Restore
from roost.domain.events import Outcome, Result
from roost.planning.operations import UNDO_RETRY_S
from roost.store.queries import moment
from roost.store.upkeep import prune
from tests.audit.conftest import Site
from tests.support.surges import NODES, Surges, single


def record(site, *steps):
    async def play(database):
        recorder = await Surges.start(database, NODES, single())
        for step in steps:
            await step(recorder)
        return recorder

    return site.run(play)


def story(site):
    return site.json("why", "default/web-0")["story"]


def steps(site):
    return [step["step"] for step in story(site)["steps"]]


def astray(recorder):
    return recorder.release(to="b")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_surge_is_told_step_by_step(database, request, capsys, tmp_path):
    url = request.getfixturevalue("postgres_url") if database == "postgres" else None
    site = Site(capsys, tmp_path, url)
    record(site, Surges.surge_home)
    assert steps(site) == [
        *("command", "outcome", "released", "replacement-ready"),
        *("command", "outcome", "evicted", "landed"),
    ]
    told = story(site)
    assert (told["outcome"]["result"], told["undo"]) == ("evicted", None)
    assert told["command"]["surge_until"] > told["command"]["expires_at"]
    text = site.roost("why", "default/web-0").out
    assert text.index("release UID") < text.index("evict UID") and "The move is a surge" in text
    assert site.roost("history").out.endswith("landed (surge)\n")
    assert site.roost("replay", "--verify").status == 0


def test_a_released_move_can_be_listed_and_both_its_pods_explained(empty):
    record(empty, Surges.release)
    [move] = empty.json("history", "--state", "released")["moves"]
    assert move["surge"] and move["released_at"] and move["evicted_at"] is None
    old, new, workload = (
        empty.json("explain", f"default/{name}", "--at", "0s")
        for name in ("web-0", "web-0-new", "web")
    )
    assert workload == old
    assert "Its replacement web-0-new is not Ready yet on home" in old["verdict"]
    assert "It replaces web-0, which is released" in new["verdict"]
    for each in old, new:
        assert (each["action"], each["to"], each["surge"]) == ("moving", "home", True)


def test_an_undo_is_told_though_its_move_has_ended(empty):
    record(empty, astray, Surges.restore)
    assert steps(empty)[2:] == ["released", "missed", "undoing", "outcome", "undone"]
    assert (story(empty)["outcome"]["result"], story(empty)["undo"]) == ("released", "taken-back")
    assert empty.roost("history").out.endswith("missed on b (surge given up)\n")


def test_an_undo_that_failed_is_still_under_way_and_is_told_once(empty):
    async def fail(recorder):
        refusal = Outcome(recorder.command(Restore).move, Result.REFUSED, "forbidden", "no patch")
        await recorder.send(refusal)
        await recorder.send(after=UNDO_RETRY_S)

    now = format_time(moment(record(empty, astray, fail, fail).now))
    assert steps(empty)[4:] == ["undoing", "outcome", "outcome"]
    assert story(empty)["undo"] == "under-way"
    assert "refused: forbidden: no patch" in empty.roost("why", "default/web-0").out
    assert "is being taken back" in empty.json("explain", "default/web", "--at", now)["verdict"]


def test_a_refused_release_has_no_undo(empty):
    record(empty, lambda r: r.send(Outcome(r.command(Release).move, Result.REFUSED, "pdb")))
    assert (steps(empty), story(empty)["undo"]) == (["command", "outcome", "refused"], None)
    assert empty.roost("history").out.endswith("refused\n")


def test_the_states_outlast_pruning(empty):
    record(empty, Surges.release, Surges.start_up, Surges.snapshot, Surges.evict)
    assert empty.run(lambda database: prune(database, "prod", 0))
    assert steps(empty) == ["command", "released", "evicted", "landed"]


def test_an_eviction_of_a_last_replica_says_how_to_avoid_the_downtime(site):
    assert [move["downtime"] for move in site.json("history")["moves"]] == [False, False, True]
    advice = "no Ready replica for a while: --surge would start the replacement first"
    assert advice in site.roost("why", "shop/db-0").out
    assert "no Ready replica" not in site.roost("why", "default/web-0").out
