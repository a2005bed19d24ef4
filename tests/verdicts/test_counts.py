"""The API's held list is worked out on request, and says so while it is not complete."""

import threading

import pytest

from roost.api import counts, explainer
from roost.planning.search import rounds
from tests.dashboard.fleets import Cluster
from tests.support.manifests import node, running
from tests.support.recording import HOME
from tests.support.waiting import eventually

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("unhurried")]
MANY = [running(f"w{n:02}", "a", cpu="1", affinity=HOME, namespace=f"n{n % 2}") for n in range(30)]


async def dry_run(views, name):
    return await Cluster.start(
        views.database, node("a", 64), node("home", 25), MANY, name=name, apply=False
    )


async def test_all_that_would_move_are_counted_though_a_round_gets_to_few(views, monkeypatch):
    release, real = threading.Event(), explainer.Verdicts
    monkeypatch.setattr(explainer, "Verdicts", lambda picture: release.wait(60) and real(picture))
    monkeypatch.setattr(rounds, "ROUND_EFFORT", 24)
    monkeypatch.setattr(counts, "AWAITED_PODS", 10)
    await dry_run(views, "large")
    noted = await views.api("large", "/held")
    assert not noted["complete"] and noted["by_reason"] == {"dry-run": 3, "waiting": 27}
    assert noted["would_move"] == {"dry-run": 3}
    release.set()

    async def complete():
        answer = await views.api("large", "/held")
        return answer["complete"] and answer

    counted = await eventually(complete)
    assert counted["by_reason"] == {"dry-run": 25, "no-room": 5}
    assert (counted["would_move"], counted["current"]) == ({"dry-run": 25}, True)


async def test_a_dear_count_rests_and_is_marked_as_older_meanwhile(views, monkeypatch):
    monkeypatch.setattr(counts, "CHEAP_S", 0)
    monkeypatch.setattr(counts, "REST_PER_COUNT", 10**6)
    cluster = await dry_run(views, "busy")
    first = await views.api("busy", "/held")
    await cluster.put(node("home", 64))
    assert await views.api("busy", "/held") == first | {"current": False}


async def test_a_count_that_fails_leaves_the_rounds_notes(views, monkeypatch):
    monkeypatch.setattr(explainer, "Verdicts", lambda _: 1 / 0)
    await dry_run(views, "broken")
    answer = await views.api("broken", "/held")
    assert (answer["complete"], len(answer["held"])) == (False, 30)


async def test_both_lists_are_narrowed_and_paged_alike(views, monkeypatch):
    async def pages(**wanted):
        found = [await views.api("alike", "/held", limit=7, **wanted)]
        while cursor := found[-1]["next"]:
            found.append(await views.api("alike", "/held", limit=7, cursor=cursor, **wanted))
        return [(page["held"], page["by_reason"]) for page in found]

    async def uncounted(self, cluster):
        return counts.Standing(None, False, None)

    await dry_run(views, "alike")
    filters = [{}, {"namespace": "n1"}, {"node": "home"}, {"reason": "no-room"}, {"search": "CPU"}]
    counted = [await pages(**each) for each in filters]
    assert list(map(len, counted)) == [5, 3, 1, 1, 1]
    monkeypatch.setattr(counts.Counts, "latest", uncounted)
    assert [await pages(**each) for each in filters] == counted


async def test_a_long_count_keeps_no_other_cluster_waiting(views, monkeypatch):
    release, gave_up, real = threading.Event(), threading.Event(), explainer.Verdicts

    def slow_if_large(picture):
        if len(picture.state.cluster.pods) >= 10 and not release.wait(60):
            gave_up.set()
        return real(picture)

    monkeypatch.setattr(explainer, "Verdicts", slow_if_large)
    monkeypatch.setattr(counts, "AWAITED_PODS", 10)
    for name in "slow", "slow-too":
        await dry_run(views, name)
        assert not (await views.api(name, "/held"))["complete"]
    await Cluster.start(views.database, node("a"), node("home"), MANY[0], name="small")
    assert (await views.api("small", "/held"))["complete"]
    assert not ((await views.api("slow", "/held"))["complete"] or gave_up.is_set())
    release.set()
