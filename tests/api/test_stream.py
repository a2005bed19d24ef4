import json

import pytest

from roost.api import stream
from roost.store import queries
from roost.store.upkeep import prune
from tests.support.manifests import node, running
from tests.support.recording import HOME, Recorder, home
from tests.support.waiting import eventually

STREAM = "/api/v1/clusters/prod/moves/stream"


async def events(response):
    """Each as its type, its id, and the move's pod and state."""
    fields = {}
    async for line in response.aiter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            move = json.loads(fields["data"])
            yield fields["event"], fields.get("id"), move.get("pod"), move.get("state")
            fields = {}


async def since(api, last_id):
    response = await api.get(STREAM, params={"follow": False}, headers={"Last-Event-ID": last_id})
    return [event async for event in events(response)]


async def test_changes_arrive_live_and_a_client_resumes_where_it_left(database, serve):
    recorder = await Recorder.start(database, node("a"), running("web", ["a"], affinity=HOME))
    api = await serve()
    async with api.stream("GET", STREAM) as response:
        live = events(response)
        assert (await anext(live))[0] == "ready"
        await recorder.put(home())
        _, last_id, *move = await anext(live)
        assert move == ["web-0", "planned"]
    await recorder.carry_out()
    _, (_, last_id, *move) = await since(api, last_id)
    assert move == ["web-0", "landed"]
    assert await since(api, last_id) == [("ready", last_id, None, None)]


@pytest.mark.parametrize("url", ["sqlite", "postgres"], indirect=True)
async def test_the_moves_of_one_round_share_one_position(database, serve, monkeypatch):
    monkeypatch.setattr(queries, "_CHANGES_PAGE", 2)
    workloads = [running(name, ["a"], affinity=HOME) for name in "xyz"]
    await Recorder.start(database, node("a"), home(), workloads)
    _, *moves = await since(await serve(), "0")
    assert sorted(move[2] for move in moves) == ["x-0", "y-0", "z-0"]
    assert [move[1] is not None for move in moves] == [False, False, True]


async def test_a_position_that_the_journal_lacks_is_a_reset(api, recorder, database):
    await prune(database, "prod", 0)
    for last_id in "1", "9" * 30:
        assert await since(api, last_id) == [("reset", str(recorder.owner.head.seq), None, None)]
    assert (await api.get(STREAM, headers={"Last-Event-ID": "x"})).status_code == 400


async def test_streams_are_limited_and_hanging_up_frees_one(api, monkeypatch):
    async def status():
        return (await api.get(STREAM, params={"follow": False})).status_code

    async def admitted():
        return await status() == 200

    monkeypatch.setattr(stream, "MAX_STREAMS", 1)
    async with api.stream("GET", STREAM) as response:
        live = events(response)
        await anext(live)
        assert await status() == 429
    await eventually(admitted)
