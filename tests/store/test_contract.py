"""What a worker relies on, in each store: both databases, the simulation's and descheduler's."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest

from roost.domain.commands import CommandMessage, Resync
from roost.journal.snapshot import dump_state
from roost.store.address import locate
from roost.store.history import load_state
from roost.store.memory import MemoryTenure
from roost.store.ownership import Ownership
from roost.store.packing import pack_state
from roost.store.port import Action, Bookmark, Commit, FencedError, RoundRefusedError
from roost.store.requests import submit
from roost.store.schema import open_database
from tests.simulation.store import Store
from tests.store.journals import WALL, folded, opening, store, story

STORY = story()
BEFORE, ROUND = opening(STORY)
A, B, C = (CommandMessage(1, "uid-1", Resync(why)) for why in "abc")
DURABLE = ["sqlite", "postgres", "simulated"]

in_all = pytest.mark.parametrize("place", [*DURABLE, "memory"], indirect=True)
in_durable = pytest.mark.parametrize("place", DURABLE, indirect=True)


@pytest.fixture
def url(request):
    wanted = request.node.callspec.params["place"] == "postgres"
    return request.getfixturevalue("postgres_url") if wanted else None


@pytest.fixture
async def place(request, url, tmp_path):
    """How to claim one cluster, load it, and ask something of it."""
    if request.param == "memory":
        yield SimpleNamespace(claim=partial(asyncio.sleep, 0, MemoryTenure("prod")))
    elif request.param == "simulated":
        model = Store("prod", partial(asyncio.sleep, 0))
        ask = partial(asyncio.to_thread, model.submit)
        yield SimpleNamespace(claim=model.claim, load=model.load, submit=ask)
    else:
        async with open_database(locate(url, tmp_path), migrate=True) as database:
            yield SimpleNamespace(
                claim=partial(Ownership.claim, database, "prod"),
                load=partial(load_state, database, "prod"),
                submit=lambda action, by: submit(database, action, "prod", by, "", WALL),
            )


@in_all
async def test_only_a_commit_moves_the_head_and_the_bookmark(place):
    tenure, bookmark = await place.claim(), Bookmark("epoch", 7, "{}")
    prepared = tenure.prepare(BEFORE)
    assert (tenure.head.seq, tenure.bookmark, await tenure.requests()) == (0, Bookmark(), [])
    await tenure.commit(Commit(prepared, bookmark), WALL)
    assert (tenure.head, tenure.bookmark) == (prepared.head, bookmark)
    await store(tenure, STORY[len(BEFORE) :])
    await store(tenure)
    assert (tenure.head.seq, tenure.head.at) == (len(STORY), STORY[-1].at)


@in_all
async def test_commands_wait_in_order_until_they_are_marked_as_sent(place):
    tenure = await place.claim()
    await store(tenure, commands=[A, B])
    first = await tenure.unsent()
    await store(tenure, commands=[C, A])
    assert list(first.values()) == [A, B]
    assert list((await tenure.unsent()).values()) == [A, B, C, A]
    await tenure.sent(list(first))
    assert list((await tenure.unsent()).values()) == [C, A]


@in_durable
async def test_an_heir_goes_on_from_the_last_commit_and_the_deposed_is_fenced(place):
    deposed = await place.claim()
    await store(deposed, BEFORE, bookmark=Bookmark("epoch", 7), commands=[A])
    heir = await place.claim()
    with pytest.raises(FencedError):
        await store(deposed, [ROUND], commands=[B])
    with pytest.raises(FencedError):
        await deposed.unsent()
    assert (heir.head, heir.bookmark) == (deposed.head, Bookmark("epoch", 7))
    assert list((await heir.unsent()).values()) == [A]
    assert (await place.load()).head == heir.head


@in_durable
async def test_a_request_stops_moves_and_commands_until_the_bookmark_passes_it(place):
    tenure = await place.claim()
    for action in Action.PAUSE, Action.RESUME:
        await place.submit(action, "ana")
    await store(tenure, BEFORE, commands=[A])
    pause, resume = await tenure.requests()
    assert (pause.action, resume.action, pause.author) == (Action.PAUSE, Action.RESUME, "ana")
    await store(tenure, bookmark=Bookmark(last_request=pause.id))
    with pytest.raises(RoundRefusedError):
        await store(tenure, [ROUND], commands=[B])
    assert (await tenure.requests(), await tenure.unsent()) == ([resume], {})
    await store(tenure, [ROUND], bookmark=Bookmark(last_request=resume.id))
    assert (tenure.head.seq, list((await tenure.unsent()).values())) == (len(BEFORE) + 1, [A])


@in_durable
async def test_a_load_starts_from_the_snapshot_which_must_be_of_a_stored_entry(place):
    tenure, packed = await place.claim(), pack_state(folded(BEFORE))
    with pytest.raises(FencedError):
        await tenure.save_snapshot(tenure.prepare(BEFORE).head, packed)
    await store(tenure, BEFORE)
    await tenure.save_snapshot(taken := tenure.head, packed)
    await store(tenure, STORY[len(BEFORE) :])
    state, head, snapshot = await place.load()
    assert (dump_state(state), head, snapshot) == (dump_state(folded(STORY)), tenure.head, taken)


async def test_the_memory_store_keeps_nothing_of_what_it_has_sent():
    tenure = MemoryTenure("prod")
    for _ in range(100):
        await store(tenure, STORY, commands=[A, B])
        await tenure.sent(list(await tenure.unsent()))
    assert tenure.head.seq == 100 * len(STORY)
    assert len(repr(vars(tenure))) < 500
