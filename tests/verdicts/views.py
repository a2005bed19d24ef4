"""Every view of a journal, as a user reaches it, and the check that they say the same."""

import asyncio
import io
import json
from collections import Counter
from contextlib import asynccontextmanager, redirect_stdout
from functools import cache

import httpx

from roost.api.server import serve_api
from roost.cli.main import build_app, run_reporting_errors
from roost.runtime.health import Readiness
from roost.store.address import locate
from roost.store.schema import open_database
from tests.verdicts.modes import MODES, record

_app = cache(build_app)
UNCONCERNED = ("stay", "schedule")


class Views:
    def __init__(self, folder, database, client):
        self.database, self._folder, self._client = database, folder, client

    async def cli(self, cluster, *arguments):
        """None if it finds nothing to tell."""

        def run():
            flags = f"--data-dir={self._folder}", f"--cluster={cluster}", "-ojson"
            with redirect_stdout(io.TextIOWrapper(out := io.BytesIO())):
                try:
                    run_reporting_errors(lambda: _app(arguments[0])([*arguments, *flags]))
                except SystemExit as ended:
                    return None if ended.code == 2 else json.loads(out.getvalue())

        return await asyncio.to_thread(run)

    async def api(self, cluster, path, **parameters):
        response = await self._client.get(f"/api/v1/clusters/{cluster}{path}", params=parameters)
        assert response.status_code == 200, response.text
        return response.json()


@asynccontextmanager
async def serving(folder):
    async with (
        open_database(locate(None, folder), migrate=True) as database,
        serve_api(database, "127.0.0.1", 0, None, Readiness()) as port,
        httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        yield Views(folder, database, http)


def _name(row):
    return f"{row['namespace']}/{row['pod']}"


def _hold(row, to, would_move):
    return "hold", row["reason"], row["blocker"]["cause"], row["detail"], to, would_move


def _of_explanation(told):
    if told["action"] == "hold":
        return _hold(told, told["to"], told["would_move"])
    return None if told["action"] in UNCONCERNED else (told["action"], told["to"])


def _of_plan(plan):
    found = {_name(v): ("moving", v["to"]) for v in plan["moving"]}
    for move in plan["moves"]:
        hold = move["hold"]
        found.setdefault(
            _name(move), _hold(hold, move["to"], True) if hold else ("move", move["to"])
        )
    assert found.keys().isdisjoint(map(_name, plan["held"]))
    return found | {_name(h): _hold(h, h["to"], h["would_move"]) for h in plan["held"]}


async def check(views, mode, seed, most_by_cli):
    """The CLI loads the journal for each pod, so it is asked about one of each kind of verdict."""
    scene = await record(views.database, mode, seed)
    cluster, book = scene.owner.cluster, scene.state.book
    plan = await views.cli(cluster, "plan", "--at=now")
    verdicts = _of_plan(plan)
    holds = {name: verdict for name, verdict in verdicts.items() if verdict[0] == "hold"}

    listed = await views.api(cluster, "/held", limit=1000)
    assert {_name(h): _hold(h, h["to"], h["would_move"]) for h in listed["held"]} == holds
    assert listed["by_reason"] == Counter(hold[1] for hold in holds.values())
    assert listed["would_move"] == Counter(hold[1] for hold in holds.values() if hold[-1])
    on_nodes = {
        node["name"]: node["held"] for node in (await views.api(cluster, "/nodes"))["nodes"]
    }
    assert Counter(on_nodes) == Counter(h["node"] for h in listed["held"] if h["node"])
    assert (listed["stale"], listed["as_of"]) == (plan["stale"], plan["as_of"])

    # Here a surge's replacement has the name of the old pod, and both are moving.
    names = sorted({f"{pod.namespace}/{pod.name}" for pod in scene.state.cluster.pods.values()})
    explained = {name: await views.api(cluster, f"/explanations/{name}") for name in names}
    assert {n: v for n in names if (v := _of_explanation(explained[n]))} == verdicts

    kinds = {verdicts.get(name, ("stay",))[:3:2]: name for name in names}
    for name in scene.dice.sample(list(kinds.values()), min(most_by_cli, len(kinds))):
        assert await views.cli(cluster, "explain", name, "--at=now") == explained[name]
        why = await views.cli(cluster, "why", name)
        assert why or name not in verdicts
        if why:
            assert why["verdict"] == explained[name] | {"nodes": []}
            assert why["held"] == next((h for h in listed["held"] if _name(h) == name), None)

    _check_against_the_hub(verdicts, explained, book, MODES[mode][1])


def _check_against_the_hub(verdicts, explained, book, shows):
    """To agree is not enough. The hub has opened all that it will, so no pod just "moves"."""
    assert not [name for name, verdict in verdicts.items() if verdict[0] == "move"]
    assert not [told for told in explained.values() if " moves from " in told["verdict"]]
    opened = {f"{move.pod.namespace}/{move.pod.name}" for move in book.open.values()}
    moving = {name for name, verdict in verdicts.items() if verdict[0] == "moving"}
    assert moving <= opened and moving >= {
        f"{m.pod.namespace}/{m.pod.name}" for m in book.open.values() if m.evicted_at is None
    }
    causes = {verdict[2] if verdict[0] == "hold" else verdict[0] for verdict in verdicts.values()}
    assert shows in causes
    assert book.operations or book.proposals or not causes & {"behind-moves", "behind-sibling"}
    for proposal in book.proposals.values():
        for move in proposal.moves:
            assert verdicts[f"{move.namespace}/{move.pod}"][4] == move.to
