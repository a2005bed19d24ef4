"""The steering webhook's HTTP side. Whatever happens, it allows the pod."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
import structlog
from aiohttp import web

from roost.domain.errors import UnavailableError
from roost.domain.markers import PROBE_LABEL, STEERING_GATE
from roost.domain.value import Value

PATH = "/steer"
MAX_BODY_BYTES = 4 * 2**20
_CLAIM_S = 1.5
"""Less than the API server waits."""

Claim = Callable[[str, str, str], Awaitable[bool]]
"""Whether to gate a new pod, given its namespace, its controller's UID and its name, if any."""

log = structlog.get_logger()


class _Owner(Value, frozen=True):
    uid: str = ""
    controller: bool | None = None


class _Metadata(Value, frozen=True, rename="camel"):
    name: str = ""
    labels: dict[str, str] = {}
    owner_references: tuple[_Owner, ...] = ()


class _Spec(Value, frozen=True, rename="camel"):
    node_name: str = ""
    scheduling_gates: list[dict[str, str]] = []


class _Pod(Value, frozen=True):
    metadata: _Metadata
    spec: _Spec
    kind: str


class _Request(Value, frozen=True, rename="camel"):
    uid: str
    operation: str = ""
    namespace: str = ""
    dry_run: bool = False
    object: _Pod | None = None


class _Review(Value, frozen=True):
    request: _Request


def webhook(claim: Claim) -> web.Application:
    async def admit(call: web.Request) -> web.Response:
        # The API server takes any HTTP error as a failed webhook, which its policy ignores.
        try:
            request = msgspec.json.decode(await call.read(), type=_Review).request
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise web.HTTPBadRequest(text="not an AdmissionReview of a pod\n") from None
        response: dict[str, Any] = {"uid": request.uid, "allowed": True}
        if request.object and await _should_gate(request, request.object, claim):
            response |= {"patchType": "JSONPatch", "patch": _gate_patch(request.object)}
        return web.json_response(
            {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        )

    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.router.add_post(PATH, admit)
    return app


async def _should_gate(request: _Request, pod: _Pod, claim: Claim) -> bool:
    # A gate on a bound pod, or a second one of a name, would make the pod invalid.
    gated = {"name": STEERING_GATE} in pod.spec.scheduling_gates
    if (request.operation, pod.kind) != ("CREATE", "Pod") or pod.spec.node_name or gated:
        return False
    if request.dry_run:
        return PROBE_LABEL in pod.metadata.labels
    controller = next((ref.uid for ref in pod.metadata.owner_references if ref.controller), None)
    if controller is None:
        return False
    try:
        async with asyncio.timeout(_CLAIM_S):
            return await claim(request.namespace, controller, pod.metadata.name)
    except (TimeoutError, UnavailableError) as error:
        log.warning("admitted a pod unsteered", why=str(error) or "the ledger was slow to read")
        return False


def _gate_patch(pod: _Pod) -> str:
    gate = {"name": STEERING_GATE}
    if pod.spec.scheduling_gates:
        step: dict[str, Any] = {"path": "/spec/schedulingGates/-", "value": gate}
    else:
        step = {"path": "/spec/schedulingGates", "value": [gate]}
    return b64encode(msgspec.json.encode([{"op": "add", **step}])).decode()
