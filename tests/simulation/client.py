"""A `KubeClient` for the model's API server, so that the real code makes every write."""

import asyncio
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from roost.domain.errors import UnavailableError
from roost.kube.client import JSON_PATCH, MERGE_PATCH, Response
from roost.kube.decode import RESOURCES, decode_fact
from tests.simulation.api_server import status
from tests.simulation.world import Fault

_NODES = "/api/v1/nodes/"
_PODS = "/api/v1/pods"


def _time(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC)


class Client:
    def __init__(self, world, api, process, now, hazard=None):
        """`hazard` is awaited after each wait, and may end the process."""
        self._world, self._api, self._process, self.now = world, api, process, now
        self._hazard = hazard
        self.witness = None
        """Sees the pod just before this client's next eviction or release."""

    async def wait(self, seconds):
        await asyncio.sleep(seconds)
        if self._hazard:
            await self._hazard()

    async def _travel(self):
        """One leg of a request. A write whose second leg fails has still happened."""
        world = self._world
        delay_s = world.between(0.002, 0.05)
        if world.strikes(Fault.EXECUTOR_STALL, 0.03):
            delay_s = world.dice.choice((10, 80)) * world.between(0.1, 1)
            self._process.hinder(delay_s)
        await self.wait(delay_s)
        if world.strikes(Fault.API_ERROR, 0.04):
            self._fail()

    def _fail(self):
        self._process.hinder()
        raise UnavailableError("the API server did not answer")

    async def ask(self, serve, *arguments):
        await self._travel()
        answer = serve(*arguments)
        if self._world.loses("answer"):
            self._fail()
        await self._travel()
        return answer

    async def request(
        self, method, path, *, query=None, body=None, content_type="", timeout_s=30, by=None, **_
    ):
        if path == _PODS:
            gated = [self._manifest(pod) for pod in self._api.pods.values() if pod.gates]
            return Response(200, {}, msgspec.json.encode({"items": gated}))
        if path.startswith(_NODES):
            return await self._request_node(method, path.removeprefix(_NODES), body, timeout_s)
        namespace, _, name, *below = path.removeprefix("/api/v1/namespaces/").split("/")
        if method == "GET":
            code, text = await self.ask(self._get, namespace, name)
            return Response(code, {}, text)
        serve = {MERGE_PATCH: self._merge, JSON_PATCH: self._nominate}.get(content_type, self._lift)
        serve, witness = self._evict if below == ["eviction"] else serve, self.witness
        lasts_s = timeout_s if by is None else max(by - asyncio.get_running_loop().time(), 0.001)

        def write():
            pod = self._api.pod_named(namespace, name)
            return serve(pod, body, witness) if pod else status(404, "not found")

        return await self._write(write, lasts_s)

    async def _request_node(self, method, name, patch, timeout_s):
        if method == "GET":
            return Response(
                200, {}, msgspec.json.encode(await self.ask(self._api.node_manifest, name))
            )
        if self._world.strikes(Fault.NODE_WRITTEN, 0.5):
            self._api.report_status(name)
        return await self._write(lambda: self._api.patch_node(name, patch), timeout_s)

    async def _write(self, write, timeout_s):
        """A request that has left arrives even if its sender dies, but not after its timeout."""
        world, answers = self._world, []
        if world.strikes(Fault.THROTTLED, 0.15):
            self._process.hinder()
            await self.wait(0.01)
            return Response(429, {"Retry-After": "3"}, b"Too many requests")
        slow = world.strikes(Fault.EXECUTOR_STALL, 0.2)
        travel_s = timeout_s * world.dice.random() * (1 if slow else 0.005)
        lost = world.strikes(Fault.REQUEST_LOST, 0.2)
        if not lost:
            world.after(travel_s, lambda: answers.append(write()))
        if slow or lost:
            self._process.hinder(timeout_s)
        await self.wait(travel_s + 0.01)
        if lost or world.loses("answer") or world.strikes(Fault.ANSWER_LOST, 0.3):
            self._process.hinder(timeout_s)
            await self.wait(timeout_s - travel_s)
            self._fail()
        [(code, text)] = answers
        world.count(f"API answered {code}")
        return Response(code, {}, text)

    async def stream(self, *_, **__):
        """The watch of gated pods."""
        changed = asyncio.Queue()

        def observe(pod):
            self._world.after(0.02, self._process.loop.enter, changed.put_nowait, pod)

        self._api.gate_watches.append(observe)
        for pod in self._api.pods.values():
            if pod.gates:
                observe(pod)
        while True:
            change = {"type": "ADDED", "object": self._manifest(await changed.get())}
            yield [msgspec.json.encode(change)]

    def _manifest(self, pod):
        """Only what the writes depend on."""
        times = {"creationTimestamp": _time(pod.created), "deletionTimestamp": _time(pod.deleted)}
        ready = {"type": "Ready", "status": str(pod.health.ready)}
        return {
            "metadata": self._api.metadata_of(pod) | times,
            "spec": {"containers": [{}], "schedulingGates": [{"name": g} for g in pod.gates]},
            "status": {"phase": pod.health.phase, "conditions": [ready]},
        }

    def as_read(self, pod):
        return decode_fact(RESOURCES["Pod"], msgspec.json.encode(self._manifest(pod)))

    def _get(self, namespace, name):
        pod = self._api.pod_named(namespace, name)
        return (200, msgspec.json.encode(self._manifest(pod))) if pod else status(404, "not found")

    def _evict(self, pod, body, witness):
        return self._api.evict(pod, body["deleteOptions"]["preconditions"], witness)

    def _merge(self, pod, body, witness):
        changes = body["metadata"]
        if not self._api.meets(pod, changes):
            return status(409, "the object has been modified")
        if witness:
            witness(pod)
        self._api.patch(pod, changes)
        return status(200, "")

    def _nominate(self, pod, body, _):
        *tests, addition = body
        held = {"/metadata/uid": pod.uid}
        held |= {f"/spec/schedulingGates/{n}/name": gate for n, gate in enumerate(pod.gates)}
        if any(held.get(test["path"]) != test["value"] for test in tests):
            return status(422, "a test failed")
        self._api.put(replace(pod, nominated_node=addition["value"]))
        return status(200, "")

    def _lift(self, pod, body, _):
        if not self._api.meets(pod, body["metadata"]):
            return status(422, "the uid is immutable")
        lifted = [gate["name"] for gate in body["spec"]["schedulingGates"]]
        self._api.put(replace(pod, gates=tuple(g for g in pod.gates if g not in lifted)))
        return status(200, "")
