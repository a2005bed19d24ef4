"""Proposals and orders through the API and the command line, with the real rebalancer behind."""

import json
import time

import msgspec
import pytest
from sqlalchemy import select, update

from roost.api.tokens import Tokens
from roost.domain.settings import Approval
from roost.journal.decisions import Vetoed
from roost.store import tables, upkeep
from roost.store.decision_requests import decided_by
from roost.store.port import Action, Request
from tests.dashboard.hub import Hub
from tests.store.journals import rows
from tests.support.manifests import node, pod, running
from tests.support.recording import HOME
from tests.support.waiting import eventually

PROD = "/api/v1/clusters/prod"
TOKENS = {
    "ann": {"role": "operator"},
    "eve": {"role": "viewer"},
    "shop-team": {"role": "operator", "namespaces": ["shop"]},
}


@pytest.fixture
async def hub(database):
    async with Hub(database) as hub:
        astray = (
            running("web", "a", affinity=HOME, namespace="shop"),
            running("db", "a", affinity=HOME),
        )
        objects = node("a"), node("home"), astray, pod("bare", "a", namespace="shop")
        hub.prod = await hub.join("prod", objects, approval=Approval.MANUAL)
        await hub.until_status("prod", lambda view: view.held.get("awaiting-approval") == 2)
        yield hub


@pytest.fixture
async def call(hub, serve, tmp_path):
    entries = [{"name": name, "token": name * 10, **its} for name, its in TOKENS.items()]
    (file := tmp_path / "tokens.yaml").write_text(json.dumps({"tokens": entries}))
    api = await serve(Tokens(file))

    async def request(path, body=None, who="ann", status=None):
        headers = {"Authorization": f"Bearer {who * 10}"}
        method = "GET" if body is None else "POST"
        response = await api.request(method, f"{PROD}/{path}", json=body, headers=headers)
        assert response.status_code == (status or (200 if body is None else 202)), response.text
        return response.json()

    return request


async def ids_of(call, show="open", who="ann"):
    listed = (await call(f"proposals?show={show}", who=who))["proposals"]
    return {each["moves"][0]["pod"]: each["id"] for each in listed}


async def until(call, path, holds):
    async def reached():
        return answer if holds(answer := await call(path)) else None

    return await eventually(reached, path)


@pytest.mark.parametrize("url", ["sqlite", "postgres"], indirect=True)
async def test_decisions_are_shown_at_once_journalled_and_rebuilt(hub, call, database):
    web, db = map((await ids_of(call)).get, ("web-0", "db-0"))
    await hub.until_status("prod", lambda view: "proposals" in [note.code for note in view.notes])
    await hub.stop()
    vetoed = await call(f"proposals/{db[:6]}/veto", {"for": "2h", "reason": "backup"})
    assert (vetoed["state"], vetoed["pending"], vetoed["veto"]["by"]) == ("vetoed", True, "ann")
    refused = await call("approvals", {"proposals": [web, db]}, status=409)
    assert f"ann has vetoed proposal {db}" in refused["detail"]
    assert (await call(f"proposals/{web}"))["state"] == "waiting"
    await call("approvals", {"proposals": [web], "reason": "go"})
    assert (await ids_of(call), await ids_of(call, "vetoed")) == ({"web-0": web}, {"db-0": db})

    await hub.start()
    await hub.prod.carry_out(await hub.prod.command())
    story = await until(call, f"moves/{web}", lambda told: told["move"]["state"] == "landed")
    assert (story["approval"]["by"], story["approval"]["reason"]) == ("ann", "go")
    assert story["trigger"]["summary"] == "ann approved it"
    assert "too late" in (await call(f"proposals/{web}/veto", {}, status=409))["detail"]

    await call(f"proposals/{db}/lift-veto", {})
    old = await until(call, f"proposals/{db}", lambda view: view["replaced_by"])
    assert (await ids_of(call), old["veto"]["lifted_by"]) == ({"db-0": old["replaced_by"]}, "ann")
    order = await call("orders", {"namespace": "shop", "pod": "bare"})
    answer = await until(call, f"orders/{order['id']}", lambda view: view["state"] == "refused")
    assert "no controller" in answer["detail"] and "Deployment" in answer["cure"]

    await hub.stop()
    kept = tables.proposals, tables.orders
    before = [await rows(database, table) for table in kept]
    await upkeep.rebuild(database, "prod")
    assert [await rows(database, table) for table in kept] == before and len(before[0]) == 3


async def test_a_team_decides_and_orders_only_in_its_namespaces_and_a_viewer_nowhere(hub, call):
    ids, team = await ids_of(call), {"who": "shop-team"}
    assert await ids_of(call, **team) == {"web-0": ids["web-0"]}
    await call(f"proposals/{ids['db-0']}", status=404, **team)
    await call(f"proposals/{ids['db-0']}/veto", {}, status=404, **team)
    await call("approvals", {"proposals": list(ids.values())}, status=404, **team)
    await call("orders", {"namespace": "default", "pod": "db-0"}, status=403, **team)
    await call("approvals", {"proposals": [ids["web-0"]]}, who="eve", status=403)
    await call("orders", {"namespace": "shop", "pod": "web-0"}, who="eve", status=403)
    assert await rows(hub.database, tables.requests) == []

    others = await call("orders", {"namespace": "default", "pod": "db-0", "to": "home"})
    await call(f"orders/{others['id']}", status=404, **team)
    started = await until(call, f"orders/{others['id']}", lambda view: view["move"])
    await call(f"orders/{others['id']}", status=404, **team)
    assert (started["move"]["decided_by"], started["move"]["strategy"]) == ("ann", "Move")
    approved = await call("approvals", {"proposals": [ids["web-0"]]}, **team)
    assert approved["proposals"][0]["approval"]["by"] == "shop-team"


async def test_bad_requests_and_orders_that_an_old_rebalancer_would_misread_are_not_stored(
    hub, call
):
    web, order = (await ids_of(call))["web-0"], {"namespace": "shop", "pod": "web-0"}
    for path, body, status, said in [
        (f"proposals/{web}/veto", {"for": "tomorrow"}, 400, "is not a duration"),
        (f"proposals/{web}/veto", {"for": "0"}, 400, "at least 1s"),
        (f"proposals/{web}/veto", {"for": "9999d"}, 400, "longer than 366d"),
        (f"proposals/{web}/lift-veto", {}, 409, "no veto"),
        ("approvals", {"proposals": []}, 400, "length"),
        ("approvals", {"proposals": ["%"]}, 404, "no proposal's id starts with"),
        ("orders", order | {"pod": "web\0"}, 404, "there is no pod"),
        ("orders", order | {"to": "mars"}, 404, "there is no node 'mars'"),
        ("orders", order | {"node": "home"}, 400, "unknown field"),
    ]:
        assert said in (await call(path, body, status=status))["detail"]
    await hub.stop()
    async with hub.database.write() as connection:
        named = tables.clusters.c.name == "prod"
        status = json.loads(await connection.scalar(select(tables.clusters.c.status).where(named)))
        del status["approval"]
        written = {"status": json.dumps(status), "status_wall": time.time()}
        await connection.execute(update(tables.clusters).where(named).values(written))
    assert "too old" in (await call("orders", order, status=409))["detail"]
    assert await rows(hub.database, tables.requests) == []


@pytest.mark.parametrize(("at", "until_"), [(1000, 5600), (5100, 5600), (9100, 9600)])
def test_a_veto_lasts_from_when_it_was_given_whatever_time_the_rebalancer_has(at, until_):
    """The rebalancer is catching up, is on time, or has a cluster whose clock is ahead."""
    details = msgspec.json.encode(Vetoed("p", "", 600)).decode()
    veto = decided_by(Request(1, Action.VETO, "bob", "", details, 5000), at, 5100)
    assert at + veto.for_s == until_


@pytest.mark.parametrize("details", [None, "{", '{"type": "Approved", "proposals": [], "by": ""}'])
def test_a_request_that_cannot_be_read_decides_nothing(details):
    assert decided_by(Request(1, Action.VETO, "bob", "", details), 0, 0) is None
