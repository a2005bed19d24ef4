"""The rate and the slots hold across commands, with nothing but the ledger to remember them."""

import msgspec
import pytest
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.durations import Rate
from roost.domain.errors import UnavailableError
from roost.domain.events import CLOCK_ERROR_S, Outcome, Result
from roost.domain.facts import PodDisruptionBudget
from roost.domain.pods import OwnerRef
from roost.executor import ledger
from roost.executor.answers import Answer
from roost.executor.claims import claim
from roost.executor.core import execute
from roost.executor.limits import free_oldest_slot
from roost.executor.rules import Rules
from tests.executor.fake_cluster import UNREADY

APPLY = Rules(apply=True)


async def move(fake, pod, rules=APPLY, **fields):
    command = fake.command(pod, move=f"move-{len(fake.calls)}", **fields)
    return await execute(command, fake, rules)


@pytest.mark.parametrize("window_s", [60, 86_400])
async def test_the_rate_is_a_sliding_window_that_outlives_its_intents(fake, window_s):
    rules, began = replace(APPLY, rate=Rate(2, window_s)), fake.time
    for _ in range(2):
        assert (await move(fake, "web-0", rules)).result == Result.EVICTED
        fake.recreate("web-0")
        fake.time += window_s / 4
    for _ in range(2):
        refused = await move(fake, "web-0", rules)
        assert (refused.reason, refused.retry_at) == ("rate", began + window_s + CLOCK_ERROR_S)
    fake.time = refused.retry_at
    assert (await move(fake, "web-0", rules)).result == Result.EVICTED


async def test_a_refused_call_gives_its_token_back(fake):
    rules = replace(APPLY, rate=Rate(1, 60))
    fake.answer = Answer(Result.REFUSED, "pdb")
    await move(fake, "web-0", rules)
    fake.answer = Answer(Result.EVICTED)
    assert (await move(fake, "web-0", rules)).result == Result.EVICTED


async def test_throttling_slows_every_workload(fake):
    fake.add("db")
    fake.answer = Answer(Result.REFUSED, "throttled", retry_after_s=7)
    first, second = await move(fake, "web-0"), await move(fake, "db-0")
    assert first.retry_at == second.retry_at == fake.time + 7
    assert fake.calls.count("evict") == 1
    fake.time, fake.answer = first.retry_at, Answer(Result.EVICTED)
    assert (await move(fake, "db-0")).result == Result.EVICTED


@pytest.mark.parametrize("limit", ["max_in_flight", "max_per_node", "max_per_namespace"])
async def test_a_slot_is_taken_until_the_replacement_is_ready(fake, limit):
    rules = replace(APPLY, **{limit: 1})
    fake.add("db")
    await move(fake, "web-0", rules)
    fake.recreate("web-0", health=UNREADY)
    assert (await move(fake, "db-0", rules)).reason == "limit"
    fake.change("web-0", health=fake.pods["web-1"].health)
    assert (await move(fake, "db-0", rules)).result == Result.EVICTED


@pytest.mark.parametrize(("slots", "ready", "closed"), [(1, 1, 1), (1, 0, 0), (2, 1, 0)])
async def test_the_last_slot_is_freed_ahead_of_the_next_command(fake, slots, ready, closed):
    rules = replace(APPLY, max_in_flight=slots)
    await move(fake, "web-0", rules)
    fake.recreate("web-0", health=fake.pods["web-1"].health if ready else UNREADY)
    await free_oldest_slot(fake, rules)
    stored, _ = await fake.read_ledger()
    assert [intent.closed for intent in stored.intents.values()] == [bool(closed)]


async def test_a_slot_is_not_freed_ahead_of_its_replacements_steering(fake):
    rules = replace(APPLY, max_in_flight=1, steering=True)
    old = fake.pods["web-0"]
    assert (await move(fake, "web-0", rules, steer=True)).result == Result.EVICTED
    fake.recreate("web-0")
    await free_oldest_slot(fake, rules)
    assert await claim(fake, old.namespace, old.controller.uid, old.name)


async def test_other_nodes_and_namespaces_have_their_own_slots(fake):
    rules = replace(APPLY, max_per_node=1, max_per_namespace=1)
    fake.add("db", node="other", namespace="other")
    assert {(await move(fake, pod, rules)).result for pod in ("web-0", "db-0")} == {Result.EVICTED}


async def test_a_stuck_eviction_frees_its_slot_but_not_its_workload(fake):
    rules = replace(APPLY, max_in_flight=1)
    fake.add("db")
    await move(fake, "web-0", rules)
    fake.recreate("web-0", health=UNREADY)
    fake.time += 600
    assert (await move(fake, "web-1", rules)).reason == "unready"
    assert (await move(fake, "db-0", rules)).result == Result.EVICTED


async def test_a_background_eviction_passes_its_closed_budget_and_holds_its_workload(fake):
    fake.add("web", annotations={markers.REQUEST_EVICT_ONLY: ""})
    fake.budgets = (PodDisruptionBudget("default", "vm", ()),)
    fake.answer = Answer(Result.IN_BACKGROUND)
    assert (await move(fake, "web-0", background=True)).evicted_at == fake.time
    fake.time += 300
    assert (await move(fake, "web-1", background=True)).reason == "waiting"
    fake.recreate("web-0")
    assert (await move(fake, "web-1", background=True)).result == Result.IN_BACKGROUND


async def test_a_burst_larger_than_the_ledger_goes_through_and_is_then_forgotten(fake):
    rules = replace(APPLY, rate=Rate(1000, 60))
    for _ in range(ledger.MAX_INTENTS + 5):
        assert (await move(fake, "web-0", rules)).result == Result.EVICTED
        fake.change("web-0", uid=f"uid-{len(fake.calls)}", deleted=None)
    assert len(fake.ledger.intents) == ledger.MAX_INTENTS and len(fake.ledger.tokens) == 5
    fake.time += 601
    await move(fake, "web-0", rules)
    assert len(fake.ledger.intents) == 1 and not fake.ledger.tokens


def test_the_fullest_ledger_fits_a_config_map():
    name, uid, at = "n" * 253, "u" * 36, 1_767_614_400.1234567
    outcome = Outcome("m" * 40, Result.IN_BACKGROUND, "overlapping-pdbs", "d" * 300, at, at)
    ref = OwnerRef("ReplicationController", name, uid, "apps")
    steering = {"steer_to": name, "gated_at": at, "steered_uid": uid}
    intent = ledger.Intent(
        "n" * 63, name, uid, name, "w" * 340, ref, at, at, 9, outcome, **steering
    )
    full = ledger.Ledger(
        {f"{i:040}": intent for i in range(ledger.MAX_INTENTS)}, tokens=(at,) * ledger.MAX_TOKENS
    )
    for i in range(ledger.MAX_REFUSALS + 5):
        full = full.with_refusal(ledger.Refusal(replace(outcome, move=f"r{i:039}"), at))
    assert len(msgspec.json.encode(full)) < 2**20


async def test_another_namespaces_unreadable_workload_keeps_only_its_own_slot(fake, monkeypatch):
    rules, read_family = replace(APPLY, max_in_flight=2), fake.read_family
    assert (await move(fake, "web-0", rules)).result == Result.EVICTED
    fake.recreate("web-0")
    kept, version = await fake.read_ledger()
    [intent] = kept.intents.values()
    owner = OwnerRef("ReplicaSet", "odd", "odd", "apps")
    odd = replace(intent, namespace="odd", workload="odd/X/y", controller=owner, at=intent.at - 1)
    other = replace(intent, workload="default/Deployment/other")
    await fake.swap_ledger(version, replace(kept, intents={"odd": odd, "other": other}))

    async def failing(namespace, controller):
        if namespace == "odd":
            raise UnavailableError("the list is too long")
        return await read_family(namespace, controller)

    monkeypatch.setattr(fake, "read_family", failing)
    assert (await move(fake, "web-0", rules)).result == Result.EVICTED
