"""The executor's own view of pods whose controller it cannot read, and of unready ones."""

import pytest

from roost.domain import markers
from roost.domain.commands import Waivers
from roost.domain.events import Result
from roost.domain.pods import OwnerRef
from roost.executor.answers import interpret
from roost.executor.claims import unclaimed
from roost.executor.core import execute
from roost.executor.ledger import MAX_INTENTS, MISSED_S, OPEN_S, Ledger
from roost.executor.rules import Rules
from tests.executor.fake_cluster import UNREADY
from tests.support.operators import CLONE_SET, CNPG, STRIMZI, UNHEARD_OF

APPLY = Rules(apply=True, steering=True, max_in_flight=1)


def operate(fake, controller=STRIMZI, **shape):
    kind, _, group = controller.partition(".")
    fake.add("db", replicas=3, controller=OwnerRef(kind, "db", "db", group), **shape)
    del fake.owners["db"]


async def ask(fake, pod, trusts=STRIMZI, **fields):
    fields = {"move": f"{pod}-{len(fake.calls)}", "controllers": (trusts.lower(),)} | fields
    outcome = await execute(fake.command(pod, **fields), fake, APPLY)
    return outcome.reason or outcome.result


async def test_it_needs_the_hubs_trust_or_consent_that_is_still_there(fake):
    operate(fake)
    assert await ask(fake, "db-0", trusts=CNPG) == "unknown-controller"
    operate(fake, annotations={markers.EVICT: "true"}, gang="spec.workloadRef")
    assert await ask(fake, "db-0") == "gang"
    operate(fake, annotations={markers.EVICT: "true"})
    assert await ask(fake, "db-0", controllers=()) == "evicted"


@pytest.mark.parametrize(
    ("change", "reason"), [({"health": UNREADY}, "unready"), ({"deleted": 1}, "scaling")]
)
async def test_a_sibling_that_is_down_holds_it(fake, change, reason):
    operate(fake)
    fake.change("db-1", **change)
    assert await ask(fake, "db-0") == reason


async def test_a_pod_that_was_never_replaced_holds_its_siblings_for_a_day_but_no_slot(fake):
    operate(fake)
    assert await ask(fake, "db-2") == "evicted"
    del fake.pods["db-2"]
    assert [await ask(fake, "db-1"), await ask(fake, "web-0")] == ["waiting", "limit"]
    fake.time += OPEN_S
    assert [await ask(fake, "web-0"), await ask(fake, "db-1")] == ["evicted", "waiting"]
    fake.time += MISSED_S
    assert await ask(fake, "db-1") == "evicted"


async def test_a_replacement_frees_them_and_so_does_a_later_scale_down(fake):
    operate(fake)
    for pod in ("db-0", "db-1"):
        assert await ask(fake, pod) == "evicted"
        fake.recreate(pod, created=int(fake.time))
    del fake.pods["db-2"]
    assert await ask(fake, "db-0") == "waiting"
    fake.time += OPEN_S
    assert await ask(fake, "db-0") == "evicted"


async def test_such_memories_never_fill_the_ledger(fake):
    operate(fake)
    await ask(fake, "db-0")
    [intent] = fake.ledger.intents.values()
    full = Ledger({str(number): intent for number in range(MAX_INTENTS)})
    assert len(full.pruned(fake.time + OPEN_S, APPLY.rate).intents) == MAX_INTENTS - 1


@pytest.mark.parametrize(
    ("kind", "name", "after_s", "steered"),
    [
        (CNPG, "db-0", 300, True),
        (CNPG, "db-4", 0, False),
        (CLONE_SET, "db-x7k2p", 0, True),
        (CLONE_SET, "db-x7k2p", 300, False),
        (UNHEARD_OF, "", 300, True),
    ],
)
async def test_steering_knows_the_replacement(fake, kind, name, after_s, steered):
    operate(fake, kind)
    assert await ask(fake, "db-0", kind, steer=True) == "evicted"
    assert bool(unclaimed(fake.ledger, "default", "db", name, fake.time + after_s)) == steered


def test_the_drain_cleaners_denial_means_that_the_pod_will_go():
    said = (
        b'{"message": "denied the request: The pod will be rolled by the Strimzi Cluster Operator"}'
    )
    assert interpret(500, said).result == Result.IN_BACKGROUND


async def test_an_unready_pod_moves_past_unready_siblings_unless_it_has_recovered(fake):
    fake.change("web-1", health=UNREADY)
    assert await ask(fake, "web-0") == "unready"
    fake.change("web-0", health=UNREADY)
    assert await ask(fake, "web-0") == "evicted"


@pytest.mark.parametrize("urgent", [{"waivers": Waivers(newly_unready=True)}, {"unhealthy": True}])
async def test_one_that_has_just_turned_unready_goes_only_if_that_is_urgent(fake, urgent):
    fake.change("web-0", health=UNREADY, created=int(fake.time))
    assert await ask(fake, "web-0") == "unready"
    assert await ask(fake, "web-0", **urgent) == "evicted"
