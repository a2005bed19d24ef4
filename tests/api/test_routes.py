import asyncio
import base64
import threading

import pytest

from roost.api import app, explainer
from roost.domain.commands import Evict
from roost.store.upkeep import prune
from tests.support.clearings import NODES, PODS, Clearings
from tests.support.manifests import pod
from tests.support.recording import Recorder
from tests.support.waiting import eventually

PROD = "/api/v1/clusters/prod"
on_both = pytest.mark.parametrize("url", ["sqlite", "postgres"], indirect=True)


async def get(api, path, **params):
    response = await api.get(PROD + path, params=params)
    assert response.status_code == 200, response.text
    return response.json()


async def paged(api, what):
    """The pods of every page of one row."""
    pods, cursor = [], ""
    while cursor is not None:
        page = await get(api, f"/{what}", limit=1, cursor=cursor)
        pods += [row["pod"] for row in page[what]]
        cursor = page["next"]
    return pods


@on_both
async def test_the_routes_show_the_record(api):
    [cluster] = (await api.get("/api/v1/clusters")).json()["clusters"]
    assert (cluster["name"], cluster["misplaced"]) == ("prod", 2)

    assert await paged(api, "moves") == ["db-0", "web-1", "web-0"]
    [move] = (await get(api, "/moves", state=["landed", "stuck"], node="b"))["moves"]
    assert move["pod"] == "web-1"
    assert (await get(api, f"/moves/{move['id']}"))["landing"]["node"] == "home"

    assert await paged(api, "held") == ["bare", "db-0-new"]
    held = await get(api, "/held", reason="back-off")
    assert [row["pod"] for row in held["held"]] == ["db-0-new"]
    assert held["by_reason"] == {"back-off": 1, "no-controller": 1}

    nodes = [
        (n["name"], n["zone"], n["pods"], n["held"]) for n in (await get(api, "/nodes"))["nodes"]
    ]
    assert nodes == [("a", "z1", 0, 0), ("b", "z1", 2, 2), ("home", "z2", 2, 0)]

    series = await get(api, "/misplaced", since="2026-05-28T20:27:30Z", until="2026-05-28T20:30Z")
    assert [sample["misplaced"] for sample in series["samples"]] == [4, 3, 2]


@on_both
async def test_operations_are_paged_and_lead_to_their_moves_and_nodes(database, serve):
    hub, api = await Clearings.start(database, NODES, PODS), await serve()
    await hub.order("a")
    await hub.play()
    await hub.order("b")
    await hub.play(lambda command: isinstance(command, Evict))
    first = await get(api, "/operations", limit=1)
    [done] = (await get(api, "/operations", cursor=first["next"]))["operations"]
    assert first["operations"] == (await get(api, "/operations", open=True))["operations"]
    assert (await get(api, "/operations", node="a"))["operations"] == [done]
    told = await get(api, f"/operations/{done['id'][:8]}")
    assert (told["operation"], len(told["moves"])) == (done, 3)
    assert (await get(api, "/moves", operation=done["id"]))["moves"] == told["moves"][::-1]
    nodes = [(node["cordoned"], node["mark"]) for node in (await get(api, "/nodes"))["nodes"]]
    assert nodes == [(True, None), (True, "draining"), (False, None)]


@on_both
async def test_bad_input_is_a_4xx_with_its_cause(api):
    def cursor(text):
        return base64.urlsafe_b64encode(text).decode()

    for path, status, cause in [
        ("/moves?since=soon", 400, "is not a time"),
        ("/moves?since=1h&until=2h", 400, "later than"),
        ("/moves?state=gone", 400, "state"),
        ("/moves?limit=1001", 400, "<= 1000"),
        ("/moves?namespce=shop", 400, "takes cursor, limit, namespace"),
        ("/moves?node=a%00", 400, "NUL"),
        (f"/moves?node={'a' * 3000}", 400, "longer than"),
        ("/moves?cursor=%C3%A9", 400, "cursor"),
        ("/moves?cursor=" + cursor(b'[1,"\\u0000"]'), 400, "cursor"),
        ("/held?cursor=" + cursor(b'[1,"a"]'), 400, "cursor"),
        ("/held?reason=whim", 400, "reason"),
        ("/moves/%00", 400, "NUL"),
        ("/moves/zz", 404, "no move's id"),
        ("/operations/zz", 404, "no operation's id"),
        ("/explanations/default/nobody", 404, "no pod or workload"),
        ("x/moves", 404, "no cluster named 'prodx'"),
    ]:
        response = await api.get(PROD + path)
        assert response.status_code == status and cause in response.json()["detail"], path
    for body, status in [
        (b"{", 400),
        (b'{"reason":"\xff"}', 400),
        (b'{"why":""}', 400),
        (b" " * 20_000, 413),
    ]:
        assert (await api.post(f"{PROD}/pause", content=body)).status_code == status, body[:20]
    assert (await get(api, "/misplaced", since="9" * 18 + "d"))["samples"]


async def test_an_explanation_follows_the_journal_without_loading_it_again(
    api, recorder, database, monkeypatch
):
    answer = await get(api, "/explanations/default/bare", limit=1)
    assert answer["reason"] == "no-controller"
    assert [node["name"] for node in answer["nodes"]] == ["home", "b"]

    with monkeypatch.context() as patch:
        patch.delattr(explainer, "load_state")
        await recorder.put(pod("late", "a"))
        assert (await get(api, "/explanations/default/late"))["action"] == "stay"

    await recorder.put(pod("later", "a"))
    await recorder.snapshot()
    await prune(database, "prod", 0)
    assert (await get(api, "/explanations/default/later"))["node"] == "a"


async def test_explanations_queue_off_the_loop_and_the_queue_is_bounded(api, monkeypatch):
    real, release, running = explainer.explanation_of, threading.Event(), []

    def slow(*arguments):
        running.append(1)
        release.wait(60)
        return real(*arguments)

    monkeypatch.setattr(explainer, "explanation_of", slow)
    path = f"{PROD}/explanations/default/bare"
    calls = [asyncio.create_task(api.get(path)) for _ in range(explainer.MAX_WAITING + 1)]
    [refused], waiting = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
    await eventually(lambda: running)
    assert (refused.result().status_code, len(running)) == (429, 1)
    assert (await api.get("/healthz")).text == "ok\n"
    release.set()
    assert {response.status_code for response in await asyncio.gather(*waiting)} == {200}


async def test_an_incomplete_picture_is_not_explained(database, serve):
    recorder = await Recorder.start(database, pod("p"))
    await recorder.store(recorder.core.receive([], recorder.now, lost="the bus was emptied"))
    assert (await (await serve()).get(f"{PROD}/explanations/default/p")).status_code == 409


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
async def test_a_database_outage_is_a_503_and_passes(api, postgres):
    async def answers(path, status):
        return (await api.get(path)).status_code == status

    await eventually(lambda: answers("/readyz", 200))
    await asyncio.to_thread(postgres.process.stop)
    try:
        response = await api.get(f"{PROD}/moves")
        assert response.status_code == 503 and "cannot use the database" in response.text
        await eventually(lambda: answers("/readyz", 503))
        assert await answers("/healthz", 200)
    finally:
        await asyncio.to_thread(postgres.process.start)
    await eventually(lambda: answers(f"{PROD}/moves", 200))
    assert 'roost_api_responses_total{status="503"}' in (await api.get("/metrics")).text


async def test_only_the_dashboards_files_are_served_under_a_strict_policy(
    serve, tmp_path, monkeypatch
):
    static = tmp_path / "static"
    (static / "js").mkdir(parents=True)
    (static / "index.html").write_text("<h1>roost</h1>")
    (static / "js" / "app.js").write_text("1")
    monkeypatch.setattr(app, "STATIC", static)
    api = await serve()
    page = await api.get("/")
    assert page.text == "<h1>roost</h1>" and "text/html" in page.headers["content-type"]
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert "javascript" in (await api.get("/js/app.js")).headers["content-type"]
    for path in "/%2e%2e/roost.db", "/js", "/%00":
        assert (await api.get(path)).status_code == 404
