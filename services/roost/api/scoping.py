"""Keeping a token to its namespaces. A route is closed to it until it says otherwise."""

from typing import Any

from litestar import Request, Response
from litestar.connection import ASGIConnection
from litestar.exceptions import PermissionDeniedException
from litestar.handlers import BaseRouteHandler
from litestar.response.base import ASGIResponse

from roost.domain.scope import EVERYTHING, Scope

SCOPED = {"scoped": True}
"""The `opt` of a route that leaves other namespaces out of its rows and its counts."""

Connection = ASGIConnection[Any, Any, Any, Any]


class VeiledResponse(Response[Any]):
    """Veils the sentences of whatever a route returns, unless that is a response of its own."""

    def to_asgi_response(
        self, app: Any, request: Request[Any, Any, Any], **options: Any
    ) -> ASGIResponse:
        self.content = scope_of(request).veil(self.content)
        return super().to_asgi_response(app, request, **options)


def scope_of(connection: Connection) -> Scope:
    caller = connection.scope.get("user")
    return caller.scope if caller else EVERYTHING


def keep_to_scope(connection: Connection, handler: BaseRouteHandler) -> None:
    scope = scope_of(connection)
    if scope.limited and not SCOPED.items() <= handler.opt.items():
        raise PermissionDeniedException(
            "this concerns the whole cluster, and your token is limited to namespaces"
        )
    named = connection.query_params.getall("namespace", [])
    for namespace in filter(None, (*named, connection.path_params.get("namespace"))):
        require(scope, namespace)


def require(scope: Scope, namespace: str) -> None:
    """The answer is the same whether or not the namespace exists."""
    if not scope.sees(namespace):
        own = ", ".join(scope.namespaces or ()) or "none"
        raise PermissionDeniedException(f"your token is limited to these namespaces: {own}")
