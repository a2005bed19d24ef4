"""The server is told what is left of a call's time, or a write could land after its move ended."""

import time

import msgspec
import pytest
from aiohttp import web

from roost.domain.commands import Evict
from roost.domain.markers import RELEASED
from roost.domain.pods import OwnerRef, Released
from roost.executor.kube_port import KubePort
from roost.executor.ledger import CALL_S
from roost.kube.client import connect
from tests.kube.fake_api import serve_fake_api
from tests.support.manifests import pod
from tests.support.planning import facts_of

PATH = "/api/v1/namespaces/default/pods/web"
DELAY_S = 0.05
OWNER = OwnerRef(kind="ReplicaSet", name="web", uid="uid-of-web", group="apps")
MARK = Released("move", OWNER, "abc", 2e9)
WEB = pod("web", "a", annotations={RELEASED: msgspec.json.encode(MARK).decode()})
WEB["metadata"]["resourceVersion"] = "1"
[FACT] = facts_of(WEB)


def eviction(**options):
    return Evict("move", "default", "web", FACT.uid, "a", None, "S", "p", "why", 2e9, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda port: port.evict(eviction(), CALL_S),
        lambda port: port.evict(eviction(released=True), CALL_S),
        lambda port: port.release(FACT, MARK, OWNER, CALL_S),
    ],
    ids=["evict", "evict a released pod", "release"],
)
async def test_reads_and_earlier_tries_count_against_a_write(tmp_path, call):
    statuses, told = [401, 200], []

    def slowly(request):
        if request.method != "GET":
            spent_s = DELAY_S * (len(api.requests) - 1)
            told.append(int(request.query["timeout"].removesuffix("ms")) / 1000 + spent_s)
        time.sleep(DELAY_S)
        return web.json_response(WEB, status=200 if request.method == "GET" else statuses.pop(0))

    async with serve_fake_api(tmp_path) as api, connect(api.kubeconfig) as client:
        api.answers[PATH] = api.answers[f"{PATH}/eviction"] = slowly
        api.requests.clear()
        await call(KubePort(client, "roost"))
    assert len(told) == 2
    assert all(0 < ends_s <= CALL_S for ends_s in told)
