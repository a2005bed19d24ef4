"""Copies, crashes, races and lost answers never evict twice or contradict an outcome."""

import asyncio
from contextlib import suppress

import msgspec
import pytest
from msgspec.structs import replace

from roost.domain.durations import Rate
from roost.domain.events import Result
from roost.executor.answers import Answer
from roost.executor.core import execute
from roost.executor.rules import Rules
from tests.executor.fake_cluster import CrashError

APPLY = Rules(apply=True)


async def test_a_copy_is_answered_from_the_intent_even_after_expiry(fake):
    command = fake.command("web-0")
    first = await execute(command, fake, APPLY)
    fake.recreate("web-0")
    fake.time += 90
    assert await execute(command, fake, APPLY) == first
    assert fake.evictions == ["uid-web-0"]


async def test_a_copy_of_a_refused_command_stays_refused(fake):
    command, fake.paused = fake.command("web-0"), "an incident"
    first = await execute(command, fake, APPLY)
    fake.paused = None
    assert await execute(command, fake, APPLY) == first
    assert not fake.evictions


@pytest.mark.parametrize("step", range(8))
async def test_a_crash_at_any_step_ends_in_one_eviction_and_one_token(fake, step):
    command, fake.crash_after = fake.command("web-0"), step
    with pytest.raises(CrashError):
        await execute(command, fake, APPLY)
    outcome = await execute(command, fake, Rules(apply=True, rate=Rate(1, 60)))
    assert outcome.result == Result.EVICTED and outcome.evicted_at
    assert fake.evictions == ["uid-web-0"]
    assert (len(fake.ledger.intents), fake.ledger.tokens) == (1, ())


async def test_an_intent_without_a_call_is_checked_afresh_once_its_call_could_not_be_running(fake):
    command, fake.crash_after, began = fake.command("web-0"), 4, fake.time
    with suppress(CrashError):
        await execute(command, fake, APPLY)
    fake.paused = "since the crash"
    assert (await execute(command, fake, APPLY)).reason == "paused"
    assert fake.time >= began + 10 and not fake.evictions and not fake.ledger.intents


async def test_an_executor_that_stalls_after_its_intent_does_not_make_a_late_call(fake):
    fake.before["swapped"] = lambda: vars(fake).update(time=fake.time + 11)
    assert (await execute(fake.command("web-0"), fake, APPLY)).result == Result.EXPIRED
    assert "evict" not in fake.calls


async def test_two_executors_with_one_command_evict_once(fake):
    command = fake.command("web-0")
    outcomes = await asyncio.gather(execute(command, fake, APPLY), execute(command, fake, APPLY))
    assert [outcome.result for outcome in outcomes] == [Result.EVICTED] * 2
    assert fake.evictions == ["uid-web-0"]


async def test_two_executors_with_two_replicas_evict_one(fake):
    await asyncio.gather(*(execute(fake.command(pod), fake, APPLY) for pod in list(fake.pods)))
    assert len(fake.evictions) == 1


@pytest.mark.parametrize(("deletes", "result"), [(True, "evicted"), (False, "unknown")])
async def test_a_lost_answer_is_settled_by_the_pod_and_never_by_a_second_call(
    fake, deletes, result
):
    command, fake.deletes = fake.command("web-0"), deletes
    fake.answer = Answer(Result.UNKNOWN, "api-error", "timed out")
    assert (await execute(command, fake, APPLY)).result == result
    fake.time += 20
    assert (await execute(command, fake, APPLY)).result == result
    fake.change("web-0", deleted=1)
    assert (await execute(command, fake, APPLY)).result == Result.EVICTED
    assert fake.calls.count("evict") == 1


@pytest.mark.parametrize("reason", ["api-error", "pdb"])
async def test_a_refusal_for_a_pod_that_was_just_recreated_is_no_ones_fault(fake, reason):
    fake.answer = Answer(Result.REFUSED, reason)
    fake.before["evict"] = lambda: fake.recreate("web-0")
    assert (await execute(fake.command("web-0"), fake, APPLY)).result == Result.SUPERSEDED


async def test_a_refusal_survives_a_lost_race_for_the_ledger(fake):
    fake.answer = Answer(Result.REFUSED, "pdb")

    def rival_writes():
        fake.stored = msgspec.json.encode(replace(fake.ledger, tokens=(fake.time,)))
        fake.version += 1

    fake.before["evicted"] = rival_writes
    assert (await execute(fake.command("web-0"), fake, APPLY)).reason == "pdb"
    assert fake.calls.count("evict") == 1 and fake.ledger.refusals and fake.ledger.tokens


@pytest.mark.parametrize("call", ["read_ledger", "swap_ledger"])
async def test_without_the_ledger_nothing_is_evicted_and_the_command_is_still_answered(fake, call):
    fake.broken = {call}
    outcome = await execute(fake.command("web-0"), fake, APPLY)
    assert (outcome.result, outcome.detail) == (Result.UNKNOWN, f"{call} failed")
    assert not fake.evictions


async def test_a_short_outage_is_waited_out(fake):
    fake.broken = {"read_ledger"}
    fake.before["sleep"] = fake.broken.clear
    assert (await execute(fake.command("web-0"), fake, APPLY)).result == Result.EVICTED
