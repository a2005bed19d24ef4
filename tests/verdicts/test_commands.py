"""`plan`, `explain` and `why` with a journal: live, at a past time, and for one namespace."""

import json
import time

import pytest

from roost.audit.times import format_time
from roost.domain.events import Outcome, Result
from roost.journal.entries import Desynced, Entry
from roost.journal.evolve import evolve
from roost.policy.model import Policy
from roost.rebalancer.core import Core
from roost.store.ownership import Append, Commit
from roost.store.queries import moment
from tests.audit.conftest import Site
from tests.support.hub import full_list
from tests.support.manifests import avoids, node, pod, running
from tests.support.planning import facts_of, flatten
from tests.support.recording import HOME, Recorder

THIRTEEN = node("a", 16), node("home", 10), running("web", "a" * 13, cpu="1", affinity=HOME)
PAIR = node("a"), node("b"), node("home"), running("web", "aa", affinity=HOME)


@pytest.fixture
def site(capsys, tmp_path):
    return Site(capsys, tmp_path / "data")


@pytest.fixture
def saved(tmp_path):
    def save(*objects):
        file = tmp_path / "cluster.json"
        file.write_text(json.dumps({"kind": "List", "items": list(flatten(objects))}))
        return f"--filename={file}"

    return save


def at(moment_):
    return f"--at={format_time(moment(moment_))}"


def test_a_dry_run_says_how_many_would_move_and_a_stale_one_since_when(site):
    site.run(lambda database: Recorder.start(database, THIRTEEN, apply=False))
    warning = (
        "Stale: no rebalancer is serving it. Nothing moves, and this is the cluster as of 2026"
    )
    for at_ in "--at=now", "--at=1m":
        out = site.roost("plan", at_).out
        assert out.startswith(warning)
        assert "10 moves, held for now: 10 dry-run" in out and "3 pods held: 3 no-room" in out
    for command in ("explain", "web-0", "--at=now"), ("why", "default/web-0"):
        out = site.roost(*command).out
        assert out.startswith(warning) and "(dry-run)" in out and "moves from" not in out


def test_a_fresh_read_takes_the_back_offs_of_its_own_journal(site, saved):
    async def refused(database):
        hub = await Recorder.start(database)
        hub.now = time.time() - 60
        await hub.send(after=20)
        await hub.put(PAIR)
        [move] = hub.state.book.open
        await hub.send(Outcome(move, Result.REFUSED, "throttled", retry_at=time.time() + 3600))

    file = saved(PAIR)
    without = site.roost("plan", file)
    assert "2 moves\n" in without.out and "Back-offs, pauses and open moves are left" in without.err
    site.run(refused)
    assert [held["reason"] for held in site.json("plan", file)["held"]] == ["throttled"] * 2
    assert site.json("explain", "web", file)["blocker"]["cause"] == "backing-off"
    other = site.roost("plan", saved(node("a"), node("home"), running("api", "a", affinity=HOME)))
    assert "1 move\n" in other.out and "the journal of 'prod' is of another cluster" in other.err


@pytest.mark.parametrize("dated", ["by the last heartbeat", "by the last entry, as in 0.1.0"])
def test_a_moment_before_a_restart_has_its_picture(site, dated):
    async def restart(database):
        hub = await Recorder.start(database, PAIR, apply=False)
        await hub.send(after=100)
        quiet, last, progress = hub.now - 50, hub.owner.head, hub.core.progress
        if "0.1.0" in dated:
            evolve(hub.state, entry := Entry(last.at, Desynced("the bus is new")))
            commit = Commit(Append("prod", last, [entry]), hub.owner.bookmark)
            await hub.owner.commit(commit, hub.now)
            progress.watcher_at = 0
        hub.now += 600
        hub.core = Core(hub.state, last.at, progress, last_seq=hub.owner.head.seq)
        await hub.store(hub.core.receive([], hub.now, lost="the bus is new"))
        await hub.configure(Policy())
        await hub.send(*full_list(facts_of(PAIR)))
        return quiet, hub.now

    quiet, back = site.run(restart)
    then = site.json("plan", at(quiet))
    assert ([move["hold"]["reason"] for move in then["moves"]], then["stale"]) == (
        ["dry-run"] * 2,
        None,
    )
    down = site.json("plan", at(back - 300))
    assert len(down["moves"]) == 2 and (
        "0.1.0" in dated or "waiting for a full list" in down["stale"]
    )
    assert site.json("plan", at(back))["moves"] == []


def test_a_pod_that_has_moved_leads_to_its_move_and_a_miss_to_what_changed(site):
    async def miss(database):
        hub = await Recorder.start(database, PAIR)
        await hub.put(pod("squatter", "home", cpu="64"))
        await hub.carry_out(lands_on="b")

    site.run(miss)
    [move] = site.json("history")["moves"]
    gone = site.roost("explain", "web-0", "--at=now")
    assert gone.status == 2 and f"`roost why {move['id']}`" in gone.err and "web-0-new" in gone.err
    out = site.roost("why", move["id"]).out
    assert "home could not take it: Insufficient cpu" in out
    assert "pod default/squatter on home is Ready" in out.partition("What changed")[2]


def test_a_folder_of_policies_with_no_default_names_its_clusters(site, saved, tmp_path):
    (folder := tmp_path / "policies").mkdir()
    (folder / "prod.yaml").write_text("{}")
    said = site.roost("plan", saved(PAIR), f"--policy={folder}").err
    assert "holds no default.yaml; add one, or choose a --cluster: prod" in said
    said = site.roost("plan", saved(PAIR), f"--policy={folder}", "--cluster=test").err
    assert "holds no test.yaml or default.yaml" in said


def test_a_namespace_is_shown_its_part_of_the_whole_plan(site, saved, monkeypatch):
    """The only room goes to another namespace's pod, which a plan for `shop` alone would miss."""
    pods = [running("web", "a", affinity=HOME, namespace=name) for name in ("pay", "shop")]
    file = saved(node("a"), node("home", pods=1), pods, pod("fine", "a", namespace="quiet"))
    monkeypatch.setenv("ROOST_NAMESPACE", "quiet")
    whole, shop, pay = (site.json("plan", file, *n) for n in ([], ["-n", "shop"], ["-npay"]))
    assert (shop["moves"], pay["held"]) == ([], [])
    assert (pay["moves"], shop["held"]) == (whole["moves"], whole["held"]) != ([], [])
    assert site.json("plan", file, "-npay", "--namespace=shop")["held"] == whole["held"]
    assert "no misplaced pod among 1 pod in quiet" in site.roost("plan", file, "-nquiet").out
    wrong = site.roost("plan", file, "-nshpo")
    assert wrong.status == 2 and "no namespace 'shpo'" in wrong.err


def test_a_namespace_is_shown_only_the_nodes_that_it_leaves_or_pins(site, saved):
    pods = running("x", "a", namespace="shop"), pod("bare", "b", namespace="pay")
    given = saved(node("a"), node("b"), pods), "--enable=Consolidate", "--steer"
    shop, pay = (site.json("plan", *given, "-n", name) for name in ("shop", "pay"))
    assert (shop["emptied"], shop["pinned"], pay["emptied"]) == (["a"], [], [])
    assert [each["node"] for each in pay["pinned"]] == ["b"]


def test_room_is_not_said_to_be_missing_for_a_pod_that_anti_affinity_bars(site, saved):
    apart = running("apart", "ab", affinity=avoids("apart"))
    out = site.roost("drain", "a", saved(node("a", 8), node("b", 4), apart)).out
    assert "Room is missing" not in out and "would not help 1 pod" in out
