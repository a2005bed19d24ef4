"""The guards of /api/v1: who is calling, what they may do, and whether the request is sound."""

from urllib.parse import urlsplit

from litestar.exceptions import NotAuthorizedException, NotFoundException, PermissionDeniedException
from litestar.handlers import BaseRouteHandler
from litestar.params import QueryParameter

from roost.api.hub import Hub
from roost.api.scoping import Connection, keep_to_scope
from roost.api.tokens import Caller, Role, Tokens
from roost.domain.errors import InputError
from roost.runtime.listening import is_loopback
from roost.runtime.metrics_token import CHALLENGE, bearer_token
from roost.store.queries import cluster_names

MAX_PARAMETER_LENGTH = 2048
LOCAL_CALLER = Caller("localhost", Role.OPERATOR)


def identify(connection: Connection, tokens: Tokens | None) -> Caller | None:
    if tokens is None:
        return LOCAL_CALLER
    token = bearer_token(connection.headers.get("authorization"))
    return tokens.caller(token) if token else None


async def admit(connection: Connection, handler: BaseRouteHandler) -> None:
    """Leaves the caller in `connection.user`."""
    hub: Hub = connection.app.state.hub
    if hub.tokens is None:
        _refuse_other_sites(connection)
    caller = connection.scope["user"] = identify(connection, hub.tokens)
    if caller is None:
        raise NotAuthorizedException(
            "send a valid token as `Authorization: Bearer TOKEN`", headers=CHALLENGE
        )
    _check_parameters(connection, handler)
    keep_to_scope(connection, handler)
    cluster = connection.path_params.get("name")
    if cluster is None:
        return
    if not caller.sees(cluster) or cluster not in await cluster_names(hub.database):
        raise unseen_cluster(cluster)


def unseen_cluster(name: str) -> NotFoundException:
    """To a token that is confined to others, a cluster does not even exist."""
    return NotFoundException(f"there is no cluster named {name[:80]!r} that you may see")


def operators_only(connection: Connection, _: BaseRouteHandler) -> None:
    if connection.user.role is not Role.OPERATOR:
        raise PermissionDeniedException("this needs a token with the role operator")


def _refuse_other_sites(connection: Connection) -> None:
    """Without tokens, any page open in a local browser could otherwise reach the API."""
    headers = connection.headers
    host = headers.get("host", "")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    if not local:
        raise PermissionDeniedException("without --tokens, call the API as localhost or 127.0.0.1")
    # A proxy on this machine may have ended TLS.
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        raise PermissionDeniedException("without --tokens, other sites' pages may not call the API")


def _check_parameters(connection: Connection, handler: BaseRouteHandler) -> None:
    names = {
        field.kwarg_definition.name or name
        for name, field in handler.parsed_fn_signature.parameters.items()
        if isinstance(field.kwarg_definition, QueryParameter)
    }
    query = list(connection.query_params.multi_items())
    for name, _ in query:
        if name not in names:
            takes = ", ".join(sorted(names)) or "none"
            raise InputError(f"{name[:80]!r} is not a parameter here; this route takes {takes}")
    for name, value in (*query, *connection.path_params.items()):
        if len(value) > MAX_PARAMETER_LENGTH:
            raise InputError(f"{name} is longer than {MAX_PARAMETER_LENGTH} characters")
        if not value.isprintable():
            raise InputError(f"{name} holds NUL or another character that is not printable")
