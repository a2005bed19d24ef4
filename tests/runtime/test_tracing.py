import asyncio
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from roost.domain.errors import InputError
from roost.executor.dispatcher import Dispatcher
from roost.executor.rules import Rules
from roost.runtime.tracing import move_span, tracing
from roost.store.address import locate
from roost.store.schema import open_database
from tests.executor.fake_cluster import FakeCluster
from tests.rebalancer.fleet import Fleet, running
from tests.support.hub import pod_named, replaced


def two_services(endpoint):
    with tracing("rebalancer", endpoint):
        for move in ("m1", "m2"):
            with move_span(f"plan {move}", move, root=True, to=None):
                pass
    with tracing("executor", endpoint + "v1/traces"), move_span("evict", "m1") as learnt:
        learnt["result"] = "evicted"


@pytest.fixture
async def collector():
    spans = {}

    async def collect(request):
        assert request.path == "/v1/traces"
        for resource in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            spans.update({span.name: span for span in resource.scope_spans[0].spans})
        return web.Response()

    async with RawTestServer(collect) as server:
        yield str(server.make_url("/")), spans


async def test_services_join_one_trace_from_the_moves_id_alone(collector):
    endpoint, spans = collector
    await asyncio.to_thread(two_services, endpoint)
    plan, evict = spans["plan m1"], spans["evict"]
    assert evict.trace_id == plan.trace_id != spans["plan m2"].trace_id
    assert (plan.parent_span_id, evict.parent_span_id) == (b"", plan.span_id)
    assert {item.key: item.value.string_value for item in evict.attributes} == {
        "roost.move": "m1",
        "roost.result": "evicted",
    }


async def one_move(folder):
    async with open_database(locate(None, folder), migrate=True) as db, Fleet(db) as fleet:
        edge, cluster = await fleet.join("prod"), FakeCluster()
        cluster.add("web")
        cluster.change("web-0", uid=pod_named(edge.facts, "web-0").uid)
        cluster.time, cluster.last_scene = edge.clock(), None
        executor = Dispatcher(cluster, edge.bus, "uid-prod", "executor-1", lambda: cluster)
        async with fleet.rebalancer(), running(executor.run(lambda: Rules(apply=True))):
            await fleet.until_states("evicted")
            await fleet.until_status("prod", lambda view: view.moving)
            await edge.watcher.publish(replaced(edge.facts, await edge.command()))
            await fleet.until_status("prod", lambda view: not view.moving)
            await fleet.until_states("landed")


async def test_a_move_is_one_trace_through_the_rebalancer_and_the_executor(collector, tmp_path):
    endpoint, spans = collector

    def traced():
        with tracing("run", endpoint):
            asyncio.run(one_move(tmp_path))

    await asyncio.to_thread(traced)
    root = spans.pop("move.planned")
    assert {name: (span.trace_id, span.parent_span_id) for name, span in spans.items()} == (
        dict.fromkeys(["evict", "move.evicted", "move.landed"], (root.trace_id, root.span_id))
    )


def test_without_an_endpoint_opentelemetry_is_not_imported():
    script = (
        "import sys; from roost.runtime.tracing import move_span, tracing\n"
        "with tracing('executor', None), move_span('evict', 'm1'):\n"
        "    print('opentelemetry' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_an_endpoint_must_be_a_url():
    with pytest.raises(InputError, match="--otlp-endpoint"), tracing("executor", "collector:4318"):
        pass
