"""A scriptable API server, metrics API and Prometheus, for faults the real ones will not make."""

import asyncio
import json
from collections import defaultdict
from contextlib import asynccontextmanager

from aiohttp import web

from roost.kube.decode import RESOURCES

_KINDS = {resource.path: resource for resource in RESOURCES.values()}


def write_kubeconfig(path, server, user=None, **context):
    config = {
        "current-context": "fake",
        "clusters": [{"name": "fake", "cluster": {"server": server}}],
        "users": [{"name": "fake", "user": user or {"token": "first"}}],
        "contexts": [{"name": "fake", "context": {"cluster": "fake", "user": "fake", **context}}],
    }
    path.write_text(json.dumps(config))
    return path


class FakeApi:
    def __init__(self):
        self.objects = defaultdict(dict)
        """By kind of fact, then by name. An optional kind is served once it has an entry."""
        self.watches = defaultdict(list)
        self.requests = []
        self.answers = {}
        """By path: a function that may answer a request instead of the fake."""
        self.token = "first"
        self.uid = "uid-1"
        self._version = 0

    def put(self, manifest, kind=None, *, quietly=False):
        kind = kind or manifest["kind"]
        self._version += 1
        metadata = manifest["metadata"] | {"resourceVersion": str(self._version)}
        self.objects[kind][metadata["name"]] = manifest = manifest | {"metadata": metadata}
        if not quietly:
            self.emit(kind, "MODIFIED", manifest)

    def delete(self, kind, name):
        self.emit(kind, "DELETED", self.objects[kind].pop(name))

    def emit(self, kind, type_, manifest):
        self.write(kind, json.dumps({"type": type_, "object": manifest}).encode() + b"\n")

    def write(self, kind, data):
        """None ends the kind's watches."""
        for queue in self.watches[kind]:
            queue.put_nowait(data)

    def asked(self, path, **query):
        return [r for r in self.requests if r.path == path and query.items() <= r.query.items()]

    async def handle(self, request):
        self.requests.append(request)
        if (
            request.path in self.answers
            and (own := self.answers[request.path](request)) is not None
        ):
            return own
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.json_response({"message": "Unauthorized"}, status=401)
        if request.path == "/version":
            return web.json_response({"gitVersion": "v1.33.5-eks-113cf36"})
        if request.path == "/api/v1/namespaces/kube-system":
            return web.json_response({"metadata": {"uid": self.uid}})
        if request.path in {f"/apis/{RESOURCES[kind].api_version}" for kind in self.objects}:
            return web.json_response({"kind": "APIResourceList"})
        resource = _KINDS.get(request.path)
        if resource is None or (resource.optional and resource.kind not in self.objects):
            return web.Response(status=404, text="404 page not found")
        if "watch" in request.query:
            return await self._watch(request, resource.kind)
        items = list(self.objects[resource.kind].values())
        start = int(request.query.get("continue", 0))
        end = start + int(request.query["limit"])
        token = str(end) if end < len(items) else ""
        metadata = {"resourceVersion": str(self._version), "continue": token}
        return web.json_response({"metadata": metadata, "items": items[start:end]})

    async def _watch(self, request, kind):
        """Ignores `timeoutSeconds`, just as a dead connection would."""
        queue = asyncio.Queue()
        self.watches[kind].append(queue)
        try:
            response = web.StreamResponse()
            await response.prepare(request)
            while (data := await queue.get()) is not None:
                await response.write(data)
            return response
        finally:
            self.watches[kind].remove(queue)


@asynccontextmanager
async def serve_fake_api(folder):
    api = FakeApi()
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", api.handle)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    api.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    api.kubeconfig = write_kubeconfig(folder / "kubeconfig", api.url)
    try:
        yield api
    finally:
        await runner.cleanup()
