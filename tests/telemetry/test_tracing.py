import asyncio
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from roost.domain.errors import InputError
from roost.telemetry.tracing import move_span, tracing


def two_services(endpoint):
    with tracing("rebalancer", endpoint):
        for move in ("m1", "m2"):
            with move_span(f"plan {move}", move, root=True, to=None):
                pass
    with tracing("executor", endpoint + "v1/traces"), move_span("evict", "m1") as learnt:
        learnt["result"] = "evicted"


async def test_services_join_one_trace_from_the_moves_id_alone():
    spans = {}

    async def collect(request):
        assert request.path == "/v1/traces"
        for resource in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            spans.update({span.name: span for span in resource.scope_spans[0].spans})
        return web.Response()

    async with RawTestServer(collect) as collector:
        await asyncio.to_thread(two_services, str(collector.make_url("/")))
    plan, evict = spans["plan m1"], spans["evict"]
    assert evict.trace_id == plan.trace_id != spans["plan m2"].trace_id
    assert (plan.parent_span_id, evict.parent_span_id) == (b"", plan.span_id)
    assert {item.key: item.value.string_value for item in evict.attributes} == {
        "roost.move": "m1",
        "roost.result": "evicted",
    }


def test_without_an_endpoint_opentelemetry_is_not_imported():
    script = (
        "import sys; from roost.telemetry.tracing import move_span, tracing\n"
        "with tracing('executor', None), move_span('evict', 'm1'):\n"
        "    print('opentelemetry' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_an_endpoint_must_be_a_url():
    with pytest.raises(InputError, match="--otlp-endpoint"), tracing("executor", "collector:4318"):
        pass
