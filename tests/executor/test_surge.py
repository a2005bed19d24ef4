"""A release happens once, holds its limits while it lasts, and ends in an eviction or an undo."""

import asyncio
from contextlib import suppress

import pytest
from msgspec.structs import replace

from roost.domain.commands import Restore
from roost.domain.durations import Rate
from roost.domain.events import Result
from roost.executor.answers import Answer
from roost.executor.core import execute
from roost.executor.releases import open_releases, tend
from roost.executor.rules import Rules
from tests.executor.fake_cluster import UNREADY, CrashError

SURGE = Rules(apply=True, surge=True)


@pytest.fixture
def release(fake):
    fake.add_deployment("solo")
    return fake.release_command("solo-0")


@pytest.fixture
async def released(fake, release):
    """The pod as it was before."""
    before = fake.pods["solo-0"]
    assert (await execute(release, fake, SURGE)).result == Result.RELEASED
    fake.pods["solo-new"] = replace(before, uid="uid-new", name="solo-new", node="home")
    fake.calls.clear()
    return before


def eviction_of(release):
    return replace(release.eviction, released=True)


def undo_of(release):
    evict = release.eviction
    return Restore("undo", evict.expires_at, "default", evict.pod, evict.pod_uid, evict.move)


async def tend_all(fake, stop=None):
    return [await tend(*each, fake, stop) for each in (await open_releases(fake)).items()]


@pytest.mark.parametrize("step", range(6))
async def test_a_crash_at_any_step_never_releases_twice_or_off_the_ledger(fake, release, step):
    fake.crash_after = step
    with pytest.raises(CrashError):
        await execute(release, fake, SURGE)
    outcome = await execute(release, fake, SURGE)
    happened = outcome.result == Result.RELEASED
    assert (len(fake.releases), len(await open_releases(fake))) == (happened, happened)
    assert happened or outcome.result == Result.SUPERSEDED


async def test_a_lost_answer_is_settled_by_the_pod(fake, release):
    fake.release_answer = Answer(Result.UNKNOWN, "api-error", "timed out")
    assert (await execute(release, fake, SURGE)).result == Result.RELEASED
    assert len(fake.releases) == 1


async def test_a_copy_does_not_release_a_pod_that_was_taken_back(fake, release, released):
    assert (await execute(undo_of(release), fake, SURGE)).result == Result.RESTORED
    assert (await execute(release, fake, SURGE)).result == Result.SUPERSEDED
    assert (fake.pods["solo-0"], len(fake.releases)) == (released, 1)


async def test_the_executor_checks_for_itself_that_it_may_surge(fake, release):
    assert (await execute(release, fake, Rules(apply=True))).reason == "old-executor"
    fake.owners["solo-top"] = replace(fake.owners["solo-top"], surges=False)
    outcome = await execute(replace(release, move="again"), fake, SURGE)
    assert (outcome.reason, fake.releases) == ("last-replica", [])


@pytest.mark.parametrize(
    ("limit", "reason"), [({"rate": Rate(1, 60)}, "rate"), ({"max_in_flight": 1}, "limit")]
)
async def test_it_holds_a_token_and_a_slot_for_its_eviction(fake, release, released, limit, reason):
    rules = replace(SURGE, **limit)
    fake.time += 300
    assert (await execute(fake.command("web-0"), fake, rules)).reason == reason
    late = replace(eviction_of(release), expires_at=fake.time + 60)
    assert (await execute(late, fake, rules)).result == Result.EVICTED
    assert list(fake.ledger.intents) == [late.move]


async def test_the_old_pod_stays_while_its_replacement_is_unready(fake, release, released):
    fake.change("solo-new", health=UNREADY)
    assert (await execute(eviction_of(release), fake, SURGE)).result == Result.REFUSED
    assert fake.evictions == []


async def test_a_pod_is_never_both_evicted_and_taken_back(fake, release, released):
    commands = eviction_of(release), undo_of(release)
    ends = await asyncio.gather(*(execute(each, fake, SURGE) for each in commands))
    assert [end.result for end in ends] == [Result.SUPERSEDED, Result.RESTORED]
    assert (fake.evictions, fake.ledger.intents) == ([], {})


@pytest.mark.parametrize("step", range(7))
async def test_an_undo_outlasts_a_crash_a_pause_and_its_expiry(fake, release, released, step):
    fake.crash_after, fake.paused = step, "an incident"
    fake.time += 120
    with suppress(CrashError):
        await execute(undo_of(release), fake, SURGE)
    await execute(undo_of(release), fake, SURGE)
    assert (fake.pods["solo-0"], fake.ledger.intents) == (released, {})


async def test_an_undo_leaves_a_later_release_alone(fake, release, released):
    stale = replace(undo_of(release), undoes="an-earlier-move")
    assert (await execute(stale, fake, SURGE)).result == Result.SUPERSEDED
    assert fake.pods["solo-0"].released and len(await open_releases(fake)) == 1


@pytest.mark.parametrize("change", [{"desired": 2}, {"revision": "2"}, {"deleting": True}, None])
async def test_with_no_hub_a_change_or_the_deadline_undoes_it(fake, release, released, change):
    fake.time = release.until - 1
    assert await tend_all(fake) == [None]
    if change:
        fake.owners["solo-top"] = replace(fake.owners["solo-top"], **change)
    else:
        fake.time = release.until
    [undone] = await tend_all(fake)
    assert ("overtook" if change else "overdue") in undone.why
    assert (fake.pods["solo-0"], fake.ledger.intents) == (released, {})


async def test_a_pod_whose_replica_set_is_gone_is_evicted(fake, released):
    del fake.owners["solo"]
    await tend_all(fake)
    assert (fake.evictions, fake.ledger.intents) == ([released.uid], {})


@pytest.mark.parametrize(("late_s", "stays"), [(0.5, True), (1, False)])
async def test_a_release_keeps_its_slot_while_a_slower_executor_may_still_patch(
    fake, release, late_s, stays
):
    before = fake.pods["solo-0"]
    await execute(release, fake, SURGE)
    fake.pods["solo-0"] = before  # as if the patch were still on its way
    [(name, intent)] = fake.ledger.intents.items()
    fake.time = intent.call_deadline + late_s
    await tend(name, intent, fake, None)
    assert (name in fake.ledger.intents) is stays
