"""The routes of what-if, resilience and the report."""

import asyncio
import threading

import pytest

from roost.api import routes_what_if
from roost.api.tokens import Tokens
from roost.whatif.what_if import WhatIf
from tests.support.manifests import HOSTNAME, node, pdb, running
from tests.support.recording import Recorder, record_homecoming

PROD, SINCE = "/api/v1/clusters/prod", "since=2026-05-28"
TEAM = "team-0123456789abcdef"


@pytest.fixture
async def zoned(database):
    await Recorder.start(
        database,
        [node(name, 4, zone=f"z{name}") for name in "abc"],
        running("web", "ab"),
        running("secret", "aa", cpu="1900m", namespace="vault", nodeSelector={HOSTNAME: "a"}),
        pdb("secret", min_available=1, namespace="vault"),
    )


@pytest.fixture
async def team(serve, tmp_path):
    file = tmp_path / "tokens.yaml"
    limits = "namespaces: [default], clusters: [prod]"
    file.write_text(f"tokens: [{{name: team, token: {TEAM}, role: viewer, {limits}}}]")
    api = await serve(Tokens(file))
    api.headers["Authorization"] = f"Bearer {TEAM}"
    return api


async def test_a_what_if_cuts_its_lists_and_counts_them_whole(zoned, serve):
    api = await serve()
    answer = (await api.get(f"{PROD}/what-if?without=a&with=1:b&limit=1")).json()
    assert answer["down"] == ["vault/Deployment/secret"] and answer["added_nodes"] == ["b-new-1"]
    assert (len(answer["stranded"]), answer["counts"]["stranded"]) == (1, 2)
    assert answer["stale"] and answer["as_of"].startswith("2026-05-28")
    again = (await api.get(f"{PROD}/what-if?without=c")).json()
    assert again["all_clear"] and again["counts"]["moves"] == 0, "the kept state is unchanged"


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("what-if", "say what to suppose"),
        ("what-if?without=nobody", "no node named"),
        ("what-if?with=9999:a", "at most 5,000"),
        ("resilience?each=zone", "did you mean topology.kubernetes.io/zone"),
        ("resilience?cursor=x", "cursor is not"),
    ],
)
async def test_a_slip_is_a_400(zoned, serve, query, said):
    response = await (await serve()).get(f"{PROD}/{query}")
    assert response.status_code == 400 and said in response.json()["detail"]


async def test_resilience_gives_way_between_scenarios(zoned, serve, monkeypatch):
    monkeypatch.setattr(routes_what_if, "PAGE_S", 0)
    api, cursor, seen = await serve(), "", []
    while cursor is not None:
        page = (await api.get(f"{PROD}/resilience?cursor={cursor}")).json()
        [scenario], cursor = page["scenarios"], page["next"]
        seen.append((scenario["value"], scenario["all_clear"], page["values"]))
    assert seen == [("za", False, 3), ("zb", True, 3), ("zc", True, 3)]


async def test_one_that_takes_too_long_is_given_up(zoned, serve, monkeypatch):
    api = await serve()
    with monkeypatch.context() as patch:
        patch.setattr(routes_what_if, "LONGEST_S", 0)
        response = await api.get(f"{PROD}/what-if?without=a")
    assert response.status_code == 400 and "ask `roost what-if`" in response.text
    assert (await api.get(f"{PROD}/what-if?without=a")).json()["counts"]["stranded"] == 2


async def test_a_third_at_once_is_refused_and_the_api_goes_on(zoned, serve, monkeypatch):
    go, answer = threading.Event(), WhatIf.answer
    monkeypatch.setattr(WhatIf, "answer", lambda *given: go.wait(60) and answer(*given))
    api = await serve()
    calls = [asyncio.create_task(api.get(f"{PROD}/what-if?without=a")) for _ in range(3)]
    assert (await next(asyncio.as_completed(calls))).status_code == 429
    assert (await api.get(PROD)).status_code == 200
    go.set()
    assert sorted(each.status_code for each in await asyncio.gather(*calls)) == [200, 200, 429]


async def test_a_team_is_told_only_of_its_own_pods(zoned, team):
    one = await team.get(f"{PROD}/what-if?without=a")
    each = await team.get(f"{PROD}/resilience")
    for response, answer in (one, one.json()), (each, each.json()["scenarios"][0]):
        assert "secret" not in response.text and "vault" not in response.text
        assert answer["all_clear"] and answer["missing_nodes"] is None
        assert {k: n for k, n in answer["counts"].items() if n} == {"moves": 1, "lost_nodes": 1}


async def test_the_report_has_both_forms(api):
    assert (await api.get(f"/api/v1/report?{SINCE}")).json()["totals"]["moves"] == 3
    assert (await api.get(f"/api/v1/report?{SINCE}&namespace=shop")).json()["totals"]["moves"] == 1
    page = await api.get(f"/api/v1/report.html?{SINCE}&cluster=prod")
    assert "3 moves: 2 landed, 1 missed." in page.text
    assert page.headers["content-disposition"].startswith("attachment")


async def test_a_teams_report_has_only_its_clusters_and_namespaces(recorder, database, team):
    await record_homecoming(database, "stage")
    for form in "report", "report.html":
        response = await team.get(f"/api/v1/{form}?{SINCE}")
        assert "2 moves: 2 landed." in response.text
        assert "shop" not in response.text and "stage" not in response.text
        assert (await team.get(f"/api/v1/{form}?namespace=shop")).status_code == 403
        assert (await team.get(f"/api/v1/{form}?cluster=stage")).status_code == 404
