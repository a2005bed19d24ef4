from roost.domain.events import Deleted, Outcome, Result
from roost.journal.entries import Paused, Resumed
from roost.store.upkeep import prune
from tests.support.manifests import node, pdb, pod, running
from tests.support.recording import HOME, Recorder, home, record_homecoming


def trigger_of(site, name):
    trigger = site.json("why", name)["story"]["trigger"]
    return trigger["cause"], trigger["summary"]


def test_a_story_runs_from_the_trigger_to_the_landing(either):
    story = either.json("why", "shop/db-0")["story"]
    assert story["trigger"]["summary"] == "PodDisruptionBudget shop/db allows 1"
    assert story["trigger"]["held_before"]["reason"] == "pdb"
    assert "RemovePodsViolatingNodeAffinity" in story["policy"]["strategies"]
    assert story["policy"]["configuration"]["settings"]["apply"] is True
    best = story["decision"]["candidates"][0]
    assert (best["node"], best["good"], best["scores"]["NodeAffinity"]) == ("home", True, 200)
    assert story["outcome"]["result"] == "evicted"
    assert story["landing"] == {"node": "b", "replacement": "db-0-new", "as_predicted": False}
    text = either.roost("why", "shop/db-0").out
    assert "NodeAffinity=200" in text and "(not as predicted)" in text


def test_a_move_is_found_by_id_prefix_pod_or_replacement(site):
    move = site.json("history")["moves"][0]
    for name in move["id"], move["id"][:6], "default/web-0", "default/web-0-new":
        assert site.json("why", name)["story"]["move"] == move


def test_a_held_pod_says_what_holds_it(site):
    answer = site.json("why", "default/bare")
    assert (answer["held"]["reason"], answer["story"]) == ("no-controller", None)
    assert "is held: back-off" in site.roost("why", "shop/db-0-new").out


def test_an_unknown_or_ambiguous_name_is_refused(site):
    for name in "zz", "%", "default/nobody", "":
        assert site.roost("why", name).status == 2
    site.run(lambda database: record_homecoming(database, "twin"))
    move = site.json("history")["moves"][0]["id"]
    assert "several moves" in site.roost("why", move).err
    assert "choose one with --cluster" in site.roost("why", "default/web-0").err
    assert site.json("why", move, "--cluster", "twin")["story"]["move"]["cluster"] == "twin"


def test_a_node_that_settled_is_time_and_a_turn_is_the_previous_move(site):
    assert trigger_of(site, "default/web-0") == (
        "time",
        "time passed: the pod had been held 2m as settling",
    )
    events = site.json("why", "default/web-0")["story"]["trigger"]["events"]
    assert events[-1]["what"] == "node home is Ready"
    cause, summary = trigger_of(site, "default/web-1")
    assert cause == "event" and "previous move" in summary


def test_the_hold_picks_the_trigger_out_of_other_recent_events(empty):
    async def record(database):
        scene = node("a"), home(), running("web", ["a"], affinity=HOME), pdb("web", allowed=0)
        recorder = await Recorder.start(database, scene)
        noise = pod("noise", "home"), pdb("unrelated", allowed=5)
        await recorder.put(pdb("web", allowed=1), noise, after=60)

    empty.run(record)
    expected = "event", "PodDisruptionBudget default/web allows 1"
    assert trigger_of(empty, "default/web-0") == expected


def test_a_resume_is_the_trigger_and_a_refusal_has_no_landing(empty):
    async def record(database):
        recorder = await Recorder.start(database, node("a"), running("web", ["a"], affinity=HOME))
        await recorder.store(recorder.core.operate(Paused("ops"), recorder.now))
        await recorder.put(home())
        await recorder.send(after=30)
        await recorder.store(recorder.core.operate(Resumed("ops"), recorder.now))
        [move] = recorder.state.book.open
        await recorder.send(Outcome(move, Result.REFUSED, "pdb", "no budget"))

    empty.run(record)
    story = empty.json("why", "default/web-0")["story"]
    assert story["trigger"]["summary"] == "ops resumed the cluster"
    assert (story["outcome"]["detail"], story["landing"]) == ("no budget", None)


def test_after_pruning_it_admits_what_is_gone(site):
    assert site.run(lambda database: prune(database, "prod", 0))
    story = site.json("why", "default/web-1")["story"]
    assert story["trigger"]["cause"] == "unknown"
    assert story["policy"]["since"] is None and story["policy"]["strategies"]
    assert site.roost("why", "default/web-1").status == 0


def test_the_trigger_is_recorded_and_tells_what_no_reading_of_the_journal_could(empty):
    """The pod that frees the room was last written long before, in the first list."""

    async def record(database):
        scene = node("a"), home(pods=1), running("web", ["a"], affinity=HOME), pod("old", "home")
        recorder = await Recorder.start(database, scene)
        [old] = recorder.state.cluster.pods_on("home")
        await recorder.put([pod(f"noise-{number}", "gone") for number in range(2100)])
        await recorder.send(Deleted("Pod", old.uid))

    empty.run(record)
    story = empty.json("why", "default/web-0")["story"]
    assert story["trigger"]["recorded"]
    assert story["trigger"]["summary"] == "pod default/old on home is gone"
    assert story["operation"]["id"] == story["move"]["operation"]


def test_why_and_plan_show_the_same_blocker(empty):
    scene = node("a"), home(), running("web", ["a"], affinity=HOME), pdb("web", allowed=0)
    empty.run(lambda database: Recorder.start(database, scene))
    blocker = empty.json("why", "default/web-0")["held"]["blocker"]
    assert blocker == {
        "reason": "pdb",
        "cause": "pdb-spent",
        "kind": "PodDisruptionBudget",
        "name": "web",
        "clears_by_itself": True,
        "cleared_by": "pdb",
    }
    assert empty.json("plan", "--at", "0s")["held"][0]["blocker"] == blocker
    assert empty.json("explain", "default/web", "--at", "0s")["blocker"] == blocker
