"""A search is literal, and finds the same in either database as in memory."""

import pytest

from roost.store.queries_cluster import list_held
from tests.support.clearings import Clearings
from tests.support.manifests import HOSTNAME, node, pod, prefers, running

PROD = "/api/v1/clusters/prod"
NAMES = ["a%b", "a_b", "a\\b", "a/b", "a'b", "a.b", "axb", "Été", "été"]
SEARCHES = {
    **{name: [name] for name in NAMES},
    " AXB ": ["axb"],
    "%": ["a%b"],
    "_": ["a_b"],
    "\\": ["a\\b"],
    "'": ["a'b"],
    "ÉTé": ["Été"],
    "a*b": [],
    "[a-z]": [],
    "": NAMES,
}


@pytest.mark.parametrize("url", ["sqlite", "postgres"], indirect=True)
async def test_every_list_finds_the_literal_text(database, serve):
    wish = prefers(HOSTNAME, "home")
    nodes = [node(f"n{name}", cordoned=True) for name in NAMES]
    bare = [pod(f"p{name}", "old", affinity=wish, namespace="shop") for name in NAMES]
    hub = await Clearings.start(database, node("old"), node("home"), nodes, bare)
    for number, name in enumerate(NAMES):
        await hub.put(running(f"w{number}", [f"n{name}"], namespace="pay"))
        await hub.order(f"n{name}", text=f'{{"id": "{number}"}}')
        await hub.play()
    api = await serve()

    async def found(path, search, field):
        rows = (await api.get(f"{PROD}/{path}", params={"search": search})).json()[path]
        return {field(row)[1:] for row in rows} & set(NAMES)

    for search, names in SEARCHES.items():
        assert await found("held", search, lambda row: row["pod"]) == set(names), search
        assert await found("nodes", search, lambda row: row["name"]) == set(names), search
        assert await found("moves", search, lambda row: row["from"]) == set(names), search
        assert await found("operations", search, lambda row: row["nodes"][0]) == set(names), search
        anywhere = dict.fromkeys(["namespace", "node", "reason", "after"])
        stored = await list_held(database, "prod", **anywhere, limit=99, search=search)
        assert {hold.pod[1:] for hold in stored.page} == set(names), search

    for path, search, count in [
        ("moves", "pay/w3-0", 1),
        ("moves", "pay/deployment/w3", 1),
        ("moves", "LANDED", 9),
        ("operations", "pay/w3-0", 1),
        ("held", "shop/paxb", 1),
        ("held", "nothing would recreate", 9),
    ]:
        answer = (await api.get(f"{PROD}/{path}", params={"search": search})).json()
        assert len(answer[path]) == count, search
    for search, count in ("PRO", 1), ("%", 0):
        answer = (await api.get("/api/v1/clusters", params={"search": search})).json()
        assert len(answer["clusters"]) == count
