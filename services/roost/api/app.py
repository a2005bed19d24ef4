"""The web application: the API, the dashboard's files, health and metrics."""

from pathlib import Path
from typing import Any

from litestar import Litestar, Request, Response, Router, get
from litestar.config.compression import CompressionConfig
from litestar.datastructures import MutableScopeHeaders, State
from litestar.di import Provide
from litestar.exceptions import NotAuthorizedException
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import (
    Components,
    OpenAPIMediaType,
    OpenAPIResponse,
    OpenAPIType,
    Schema,
    SecurityScheme,
)
from litestar.response import File
from litestar.types import Message, Scope
from prometheus_client import REGISTRY, Counter
from prometheus_client.exposition import choose_encoder

from roost import __version__
from roost.api.access import admit
from roost.api.hub import Hub
from roost.api.problems import answer_failure
from roost.api.routes import ROUTES, Shared
from roost.api.routes_decisions import DECISION_ROUTES
from roost.api.routes_pods import POD_ROUTES
from roost.api.routes_report import REPORT_ROUTES
from roost.api.routes_what_if import WHAT_IF_ROUTES
from roost.api.scoping import VeiledResponse
from roost.runtime.metrics_token import CHALLENGE, REFUSAL

MAX_BODY_BYTES = 16 << 10
STATIC = Path(__file__).parent / "static"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_RESPONSES = Counter("roost_api_responses", "HTTP responses by status code.", ["status"])


@get("/healthz", include_in_schema=False)
async def healthz() -> str:
    return "ok\n"


@get("/readyz", include_in_schema=False, media_type="text/plain")
async def readyz(hub: Shared) -> Response[str]:
    return Response(hub.readiness.report(), status_code=200 if hub.readiness.ready else 503)


@get("/metrics", include_in_schema=False)
async def metrics(request: Request[Any, Any, Any], hub: Shared) -> Response[bytes]:
    if hub.metrics_token and not hub.metrics_token.admits(request.headers.get("authorization")):
        raise NotAuthorizedException(REFUSAL, headers=CHALLENGE)
    encode, content_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(REGISTRY), headers={"Content-Type": content_type})


def build_app(hub: Hub) -> Litestar:
    api = Router(
        "/api/v1",
        route_handlers=[*ROUTES, *POD_ROUTES, *DECISION_ROUTES, *WHAT_IF_ROUTES, *REPORT_ROUTES],
        guards=[admit],
        security=[{"token": []}],
        response_class=VeiledResponse,
    )
    files = [_file_route(path) for path in sorted(STATIC.rglob("*")) if path.is_file()]
    app = Litestar(
        [api, healthz, readyz, metrics, *files],
        state=State({"hub": hub}),
        dependencies={"hub": Provide(lambda: hub, sync_to_thread=False)},
        exception_handlers={Exception: answer_failure},
        before_send=[_finish_response],
        request_max_body_size=MAX_BODY_BYTES,
        compression_config=CompressionConfig("gzip", gzip_compress_level=3, exclude="/stream$"),
        logging_config=None,
        openapi_config=OpenAPIConfig(
            title="roost",
            version=__version__,
            path="/openapi.json",
            render_plugins=[JsonRenderPlugin()],
            use_handler_docstrings=True,
            components=Components(
                security_schemes={"token": SecurityScheme("http", scheme="bearer")}
            ),
            operation_id_creator=lambda handler, *_: handler.handler_name,
        ),
    )
    _describe_failures(app)
    return app


def _file_route(path: Path) -> HTTPRouteHandler:
    """A route for each file, so that no part of a request ever names a path on disk."""
    name = path.relative_to(STATIC).as_posix()

    @get("/" if name == "index.html" else f"/{name}", include_in_schema=False)
    async def file() -> File:
        return File(path, filename=path.name, content_disposition_type="inline")

    return file


def _describe_failures(app: Litestar) -> None:
    """Litestar documents its own shape of errors, and only a 400."""
    problem = Schema(
        type=OpenAPIType.OBJECT,
        properties={
            "status": Schema(type=OpenAPIType.INTEGER),
            "detail": Schema(type=OpenAPIType.STRING),
        },
        required=["status", "detail"],
    )
    content = {"application/json": OpenAPIMediaType(schema=problem)}
    for item in (app.openapi_schema.paths or {}).values():
        for operation in filter(None, (item.get, item.post)):
            successes = {c: r for c, r in (operation.responses or {}).items() if c.startswith("2")}
            failure = OpenAPIResponse("A failure, with its cause.", content=content)
            operation.responses = {**successes, "default": failure}


async def _finish_response(message: Message, _: Scope) -> None:
    if message["type"] == "http.response.start":
        MutableScopeHeaders.from_message(message).update(_HEADERS)
        _RESPONSES.labels(message["status"]).inc()
