"""What an operator does to a running hub reaches the journal, and the tables follow."""

import time

import httpx
import pytest
from msgspec.structs import replace
from sqlalchemy import insert
from structlog.testing import capture_logs

from roost.api.server import serve_api
from roost.api.tokens import Tokens
from roost.audit.replay import replay
from roost.cli.notify import NotifyOptions
from roost.cli.options import Planning
from roost.cli.rebalancer import HubOptions, rebalancer_options
from roost.journal.entries import Configured, Declined, Paused, Resumed
from roost.runtime.health import Readiness
from roost.store import tables, upkeep
from roost.store.address import locate
from roost.store.chain import decode_entry
from roost.store.history import load_state
from roost.store.requests import Action, submit
from roost.store.schema import open_database
from tests.rebalancer.fleet import Fleet
from tests.store.journals import execute, rows
from tests.support.hub import configured
from tests.support.waiting import eventually

TOKEN = "operator-0123456789"
POLICY = "{apiVersion: descheduler/v1alpha2, kind: DeschedulerPolicy, maxNoOfPodsToEvictTotal: %d}"


@pytest.fixture
async def fleet(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as db, Fleet(db) as fleet:
        yield fleet


async def journalled(fleet, kind, count):
    async def reached():
        journal = sorted(await rows(fleet.database, tables.journal), key=lambda row: row.seq)
        changes = (decode_entry(row.entry).change for row in journal)
        found = [change for change in changes if isinstance(change, kind)]
        return len(found) >= count and found

    return await eventually(reached, f"{count} entries of {kind}")


async def test_a_pause_through_the_api_is_journalled_with_its_author(fleet, tmp_path):
    file = tmp_path / "tokens.yaml"
    file.write_text(f"tokens: [{{name: on-call, token: {TOKEN}, role: operator}}]")
    await fleet.join("prod")
    async with (
        fleet.rebalancer(),
        serve_api(fleet.database, "127.0.0.1", 0, Tokens(file), Readiness()) as port,
        httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}/api/v1/clusters/prod",
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=60,
            trust_env=False,
        ) as api,
    ):
        await fleet.until_status("prod", lambda view: view.fresh)
        await api.post("/pause", json={"reason": "an upgrade"})
        await api.post("/resume")
        actions = await journalled(fleet, Paused | Resumed, 2)
    paused, resumed = actions
    assert (paused.by, paused.why) == ("on-call", "an upgrade")
    assert resumed == Resumed("on-call", "", (paused.id,))


async def test_an_edited_policy_file_is_journalled_without_a_restart(fleet, tmp_path):
    file = tmp_path / "policy.yaml"
    file.write_text(POLICY % 5)
    planning = Planning(policy=str(file))
    options = rebalancer_options(HubOptions(), planning, planning.settings(), NotifyOptions())
    await fleet.join("prod")
    async with fleet.rebalancer(options.configure):
        await journalled(fleet, Configured, 1)
        file.write_text(POLICY % 2)
        first, second = await journalled(fleet, Configured, 2)
    assert (first.policy.max_total, second.policy) == (5, replace(first.policy, max_total=2))


async def test_retiring_ends_the_open_moves_and_releases_the_held_pods(fleet):
    database = fleet.database
    await fleet.join("old", "api", "web")
    async with fleet.rebalancer(lambda *_: configured(max_in_flight=1)):
        await fleet.until_status("old", lambda view: view.moving and view.held)
        await submit(database, Action.RETIRE, "old", "ana", "", time.time())
        await fleet.until_states("superseded")
    [move] = await rows(database, tables.moves)
    assert move.detail == "the cluster was retired by ana"
    book = (await load_state(database, "old")).state.book
    assert (book.open, book.held, await rows(database, tables.holds)) == ({}, {}, [])
    await upkeep.rebuild(database, "old")
    assert (await rows(database, tables.moves), await rows(database, tables.holds)) == ([move], [])
    assert (await replay(database, "old", verify=True)).problem is None


async def ask_as_a_later_release(fleet, action, cluster):
    row = {"cluster": cluster, "action": action, "author": "bo", "reason": "", "created_wall": 0}
    await execute(fleet.database, insert(tables.requests).values(row))


async def test_an_unknown_action_is_refused_and_neither_resumes_nor_blocks(fleet):
    await submit(fleet.database, Action.PAUSE, None, "ana", "", time.time())
    await ask_as_a_later_release(fleet, "approve", None)
    edge = await fleet.join("late", "api", "web")
    with capture_logs() as log:
        async with fleet.rebalancer(lambda *_: configured(max_in_flight=1)):
            await fleet.until_status("late", lambda view: view.held == {"paused": 2})
            await ask_as_a_later_release(fleet, "veto", "late")
            await journalled(fleet, Declined, 2)
            assert (await load_state(fleet.database, "late")).state.book.paused == Paused("ana")
            assert edge.evictions == []

            await submit(fleet.database, Action.RESUME, "late", "ana", "", time.time())
            first = await edge.command()
            await ask_as_a_later_release(fleet, "drain", "late")
            await edge.carry_out(first)
            await edge.command(2)
    paused, *rest = await journalled(fleet, Paused | Resumed | Declined, 5)
    assert paused.by == "ana"
    assert rest == [
        Declined("approve", "bo"),
        Declined("veto", "bo"),
        Resumed("ana", "", (paused.id,)),
        Declined("drain", "bo"),
    ]
    refused = [line["action"] for line in log if "unknown action" in line["event"]]
    assert refused == ["approve", "veto", "drain"]
    assert (await replay(fleet.database, "late", verify=True)).problem is None
