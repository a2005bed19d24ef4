"""A token with namespaces learns nothing of others, through any route of the OpenAPI document."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from roost.api.tokens import Tokens
from roost.store import tables
from tests.api.teams import SCENES, SECRETS, add_bystanders

TEAM, ADMIN = "team-0123456789abcdef", "admin-0123456789abcdef"
TOKENS = f"""\
tokens:
- {{name: team, token: {TEAM}, role: operator, namespaces: [shop]}}
- {{name: admin, token: {ADMIN}, role: operator}}
"""
CLOSED = {"pause", "resume"}
"""The routes that concern whole clusters."""
REFUSED = {"status": 403, "detail": "your token is limited to these namespaces: shop"}
NAMELESS = {"whoami", "nodes", "misplaced"}
"""Those that name no pod to anybody."""
QUERIES = {
    "move_stream": [{"follow": "false"}],
    "matches": [{"search": "-"}, {"search": "a"}],
    "what_if": [{"without": "a"}, {"with": "1:a"}],
    "proposals": [{}, {"show": "closed"}],
}
IDS = {"move": "moves", "operation": "operations", "proposal": "proposals", "order": "orders"}
UNCOMPARED = {"as_of", "heartbeat_age_s", "since", "until", "made_at"}


class Walk:
    """Calls a route with every id and every pod that the database has."""

    def __init__(self, api, database, document):
        self._api, self._database, self._paths, self.hubs = api, database, document["paths"], {}
        # After all that the scenes record, and the same for every call.
        self._until = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()

    async def record(self, *names):
        self.hubs = {name: await SCENES[name](self._database) for name in names}

    def routes(self, method, taking=None):
        """By name, the path of each, or of those with a parameter."""
        return {
            operation["operationId"]: path
            for path, methods in self._paths.items()
            if (operation := methods.get(method))
            and taking in (None, *(each["name"] for each in operation.get("parameters", ())))
        }

    async def ids(self, parameter, cluster):
        table = getattr(tables, IDS[parameter])
        async with self._database.read() as connection:
            return sorted(
                await connection.scalars(select(table.c.id).where(table.c.cluster == cluster))
            )

    async def paths(self, template, namespace="shop"):
        for hub in self.hubs.values():
            await hub.report()  # Or a slow walk would find it stale.
        wanted = set(re.findall(r"{(\w+)}", template)) - {"name"}
        for name, hub in self.hubs.items() if "{name}" in template else [("", None)]:
            if wanted == {"namespace", "pod"}:
                pods = [
                    pod for pod in hub.state.cluster.pods.values() if pod.namespace == namespace
                ]
                values = [{"namespace": namespace, "pod": pod.name} for pod in pods]
            elif wanted:
                [parameter] = wanted
                assert parameter in IDS, f"say in IDS where the values of {parameter} come from"
                values = [{parameter: each} for each in await self.ids(parameter, name)]
            else:
                values = [{}]
            for each in values:
                yield template.format(name=name, **each)

    async def call(self, token, method, path, **options):
        headers = {"Authorization": f"Bearer {token}", "Last-Event-ID": "0"}
        return await self._api.request(method, path, headers=headers, **options)

    async def read(self, token, route, template, **more):
        if route in self.routes("get", taking="until"):
            more["until"] = self._until
        return {
            (path, str(query)): await self.call(token, "GET", path, params=query | more)
            async for path in self.paths(template)
            for query in QUERIES.get(route, [{}])
        }


@pytest.fixture
async def walk(database, serve, tmp_path):
    (file := tmp_path / "tokens.yaml").write_text(TOKENS)
    api = await serve(Tokens(file))
    return Walk(api, database, (await api.get("/openapi.json")).json())


def secrets_in(text):
    """Each with the text around it."""
    found = re.finditer("|".join(SECRETS), text)
    return [text[max(0, each.start() - 90) : each.end() + 40] for each in found]


async def test_no_route_names_another_namespace(walk):
    await walk.record(*SCENES)
    for route, template in walk.routes("get").items():
        told = await walk.read(TEAM, route, template)
        for call, answer in told.items():
            assert answer.status_code in (200, 404), (call, answer.text)
            assert secrets_in(answer.text) == [], call
        assert any(answer.status_code == 200 for answer in told.values()), route
        if route not in NAMELESS:
            whole = await walk.read(ADMIN, route, template)
            assert any(secrets_in(each.text) for each in whole.values()), f"{route} hid nothing"


async def test_no_route_counts_another_namespace(walk):
    """Nothing that the team reads changes when another team gets more pods, holds and moves."""
    await walk.record("quiet", "approval")
    routes = walk.routes("get")

    async def read(token):
        return {
            (route, *call): comparable(answer)
            for route, template in routes.items()
            for call, answer in (await walk.read(token, route, template)).items()
        }

    before, whole = await read(TEAM), await read(ADMIN)
    for hub in walk.hubs.values():
        await add_bystanders(hub)
    after, now_whole = await read(TEAM), await read(ADMIN)
    for call, answer in after.items():
        assert answer == before.get(call, 404), call
    changed = {call[0] for call in whole if whole[call] != now_whole[call]}
    assert changed >= {"clusters", "held", "moves", "nodes", "misplaced", "report", "proposals"}


def comparable(answer):
    if answer.status_code != 200:
        return answer.status_code
    if "json" not in answer.headers["content-type"]:
        return re.sub(r"\d\d:\d\d(:\d\d)?", "", answer.text)
    return json.loads(
        answer.text, object_hook=lambda each: {k: each[k] for k in each.keys() - UNCOMPARED}
    )


async def test_neither_an_error_nor_a_search_tells_what_exists(walk):
    await walk.record("drain", "room-given", "approval")
    for route, template in walk.routes("get", taking="namespace").items():
        if "{namespace}" in template:
            [path, *_] = [path async for path in walk.paths(template, "bank")]
            answers = [await walk.call(TEAM, "GET", p) for p in (path, path.replace("bank", "no"))]
        else:
            answers = (await walk.read(TEAM, route, template, namespace="bank")).values()
        assert all(answer.json() == REFUSED for answer in answers), route

    for route, template in walk.routes("get", taking="search").items():
        nothing = await walk.read(TEAM, route, template, search="zzzz")
        for call, answer in (await walk.read(TEAM, route, template, search="vault")).items():
            assert comparable(answer) == comparable(nothing[call]), call

    for parameter, listing in IDS.items():
        for name in walk.hubs:
            path = f"/api/v1/clusters/{name}/{listing}"
            absent = (await walk.call(TEAM, "GET", f"{path}/zzzz")).text
            for each in await walk.ids(parameter, name):
                answer = await walk.call(TEAM, "GET", f"{path}/{each}")
                assert "shop" in answer.text or answer.text.replace(each, "zzzz") == absent


async def test_an_operation_is_told_as_far_as_it_concerns_the_team(walk):
    await walk.record("drain", "room-given", "room-taken")

    async def operations(token, name):
        answer = await walk.call(token, "GET", f"/api/v1/clusters/{name}/operations")
        return {each["goal"]: each for each in answer.json()["operations"]}

    told, whole = await operations(TEAM, "drain"), await operations(ADMIN, "drain")
    assert whole.keys() - told.keys() == {"drain b"}
    assert [each["drain a"]["planned_moves"] for each in (told, whole)] == [2, 4]
    assert told["drain a"]["evicted"] < whole["drain a"]["evicted"]
    assert told["say why c cannot be drained"]["detail"].startswith("shop/bare is in the way")
    [given], [taken] = await operations(TEAM, "room-given"), await operations(TEAM, "room-taken")
    assert given.endswith("for a pod of another namespace") and taken.endswith("for shop/web-0")


async def test_it_acts_on_nothing_but_its_own_pods(walk):
    """Every route that writes is refused what is the bank's, and stores no request."""
    await walk.record("approval")
    path = "/api/v1/clusters/approval"
    listed = (await walk.call(ADMIN, "GET", f"{path}/proposals")).json()["proposals"]
    ids = {each["moves"][0]["namespace"]: each["id"] for each in listed}

    def body(route, namespace):
        order = {"namespace": namespace, "pod": {"shop": "cart-1", "bank": "vault-b-1"}[namespace]}
        bodies = {"approve": {"proposals": [ids["shop"], ids[namespace]]}, "order_move": order}
        return bodies.get(route, {})

    async def call(route, template, namespace):
        path = template.format(name="approval", proposal=ids[namespace])
        return await walk.call(TEAM, "POST", path, json=body(route, namespace))

    routes = walk.routes("post")
    assert routes.keys() > CLOSED
    for route, template in routes.items():
        answer = await call(route, template, "bank")
        assert answer.status_code in (403, 404) and secrets_in(answer.text) == [], route
    assert await walk.hubs["approval"].owner.requests() == []
    for route, template in routes.items():
        answer = await call(route, template, "shop")
        assert answer.status_code == (403 if route in CLOSED else 202), (route, answer.text)


async def test_the_chart_has_the_teams_own_moves(walk):
    await walk.record("drain")
    answer = await walk.call(TEAM, "GET", "/api/v1/clusters/drain/misplaced")
    samples = answer.json()["samples"]
    assert sum(each["opened"] for each in samples) == 2
    assert max(each["peak_moving"] for each in samples) == 1 and samples[-1]["moving"] == 0
    assert {each["misplaced"] for each in samples} == {None}
