"""The routes of /api/v1. Each docstring is its description in /openapi.json."""

import time
from typing import Annotated, Any

import msgspec
from litestar import Request, get, post
from litestar.di import NamedDependency
from litestar.exceptions import HTTPException
from litestar.params import FromPath, HeaderParameter, JSONBody, QueryParameter, SkipValidation
from litestar.response import ServerSentEvent

from roost.api.access import identify, operators_only
from roost.api.held import HeldPods, held_pods, with_held
from roost.api.hub import Hub
from roost.api.paging import DEFAULT_PAGE, Cursor, Limit, Search, read_cursor, write_cursor
from roost.api.scoping import SCOPED
from roost.api.stream import open_stream
from roost.api.tokens import Caller
from roost.audit.held import HeldFilter
from roost.audit.operation_story import OperationStory
from roost.audit.story import Story, operation_story_of, story_of
from roost.audit.story_scoped import operation_story_within, story_within
from roost.audit.times import parse_span
from roost.domain.moves import MoveState
from roost.domain.pauses import MAX_REASON
from roost.domain.reasons import Reason
from roost.store import queries, queries_cluster, requests
from roost.store.pauses import PauseView
from roost.store.queries import MoveFilter, MoveKey, MoveView
from roost.store.queries_cluster import HoldKey, NodeView
from roost.store.queries_operations import NodeOperation, list_operations
from roost.store.requests import Action
from roost.store.resuming import NoSuchPauseError, submit_resume
from roost.store.samples import Sample, list_samples, sample_moves
from roost.store.status import ClusterView, list_clusters
from roost.store.status_scoped import recounted

CLUSTER = "/clusters/{name:str}"
_DAY_S = 86400

Shared = NamedDependency[SkipValidation[Hub]]
Call = Request[Caller, Any, Any]
Name = FromPath[str]
Namespace = Annotated[str | None, QueryParameter(description="Only pods in this namespace.")]
Time = Annotated[str | None, QueryParameter(description="RFC 3339, a date, or an age like 2h.")]


class Clusters(msgspec.Struct):
    clusters: list[ClusterView]


class Moves(msgspec.Struct):
    moves: list[MoveView]
    next: str | None


class Operations(msgspec.Struct):
    operations: list[NodeOperation]
    next: str | None


class Nodes(msgspec.Struct):
    nodes: list[NodeView]


class Samples(msgspec.Struct):
    samples: list[Sample]


class Remark(msgspec.Struct, forbid_unknown_fields=True):
    reason: Annotated[str, msgspec.Meta(max_length=MAX_REASON)] = ""


class Resumption(Remark, forbid_unknown_fields=True):
    pauses: Annotated[
        list[str] | None,
        msgspec.Meta(description="The ids of the pauses to lift. By default, all that stand now."),
    ] = None


Body = JSONBody[Remark | None]


class Accepted(msgspec.Struct):
    request: int
    action: str
    author: str


class AcceptedResume(Accepted):
    lifts: list[PauseView]
    leaves: list[PauseView]


@get("/whoami", opt=SCOPED)
async def whoami(request: Call) -> Caller:
    """The caller's name, role, clusters and namespaces."""
    return request.user


@get("/clusters", opt=SCOPED)
async def clusters(request: Call, hub: Shared, search: Search = None) -> Clusters:
    """The clusters that the caller may see."""
    views = await list_clusters(hub.database, time.time())
    scope, seen = request.user.scope, [view for view in views if request.user.sees(view.name)]
    told = scope.veil(await recounted(hub.database, seen, scope))
    return Clusters([view for view in told if view.matches(search)])


@get(CLUSTER, opt=SCOPED)
async def cluster(request: Call, hub: Shared, name: Name) -> ClusterView:
    """One cluster's mode, counts, condition, notes, pauses and settings."""
    views = await list_clusters(hub.database, time.time(), name)
    return (await recounted(hub.database, views, request.user.scope))[0]


@get(f"{CLUSTER}/moves", opt=SCOPED)
async def moves(
    request: Call,
    hub: Shared,
    name: Name,
    namespace: Namespace = None,
    workload: Annotated[str | None, QueryParameter(description="web, or ns/Kind/web.")] = None,
    node: Annotated[str | None, QueryParameter(description="Only from or to this node.")] = None,
    states: Annotated[list[MoveState] | None, QueryParameter(name="state")] = None,
    operation: Annotated[str | None, QueryParameter(description="The start of its id.")] = None,
    search: Search = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = DEFAULT_PAGE,
    cursor: Cursor = None,
) -> Moves:
    """Moves, newest first."""
    span = parse_span(since, until, time.time())
    wanted = MoveFilter(name, namespace, workload, node, states or (), *span, operation)
    wanted = wanted._replace(search=search, scope=request.user.scope)
    page, key = await queries.list_moves(hub.database, wanted, limit, read_cursor(cursor, MoveKey))
    return Moves(page, write_cursor(key))


@get(f"{CLUSTER}/moves/stream", media_type="text/event-stream", opt=SCOPED)
async def move_stream(
    request: Call,
    hub: Shared,
    name: Name,
    last_event_id: Annotated[int | None, HeaderParameter(name="Last-Event-ID", ge=0)] = None,
    follow: Annotated[bool, QueryParameter(description="If false, end when caught up.")] = True,
) -> ServerSentEvent:
    """Server-sent events: `ready` or `reset`, then a `move` whenever one changes."""

    def allowed() -> bool:
        return identify(request, hub.tokens) == request.user

    return await open_stream(hub, name, last_event_id, follow, request.user.scope, allowed)


@get(f"{CLUSTER}/moves/{{move:str}}", opt=SCOPED)
async def story(request: Call, hub: Shared, name: Name, move: Name) -> Story:
    """One move's story, by its id or the start of it."""
    scope = request.user.scope
    return story_within(scope, await story_of(hub.database, move, name, scope))


@get(f"{CLUSTER}/operations", opt=SCOPED)
async def operations(
    request: Call,
    hub: Shared,
    name: Name,
    node: Annotated[str | None, QueryParameter(description="Only on or to this node.")] = None,
    only_open: Annotated[bool, QueryParameter(name="open", description="Not ended.")] = False,
    search: Search = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = DEFAULT_PAGE,
    cursor: Cursor = None,
) -> Operations:
    """Operations on whole nodes, newest first."""
    span, after = parse_span(since, until, time.time()), read_cursor(cursor, MoveKey)
    wanted = MoveFilter(name, node=node, since=span.since, until=span.until)
    wanted = wanted._replace(search=search, scope=request.user.scope)
    page, key = await list_operations(hub.database, wanted, limit, after, only_open=only_open)
    return Operations(page, write_cursor(key))


@get(f"{CLUSTER}/operations/{{operation:str}}", opt=SCOPED)
async def operation_story(
    request: Call, hub: Shared, name: Name, operation: Name
) -> OperationStory:
    """The story of one operation on whole nodes, by its id or the start of it."""
    scope = request.user.scope
    told = await operation_story_of(hub.database, operation, name, scope)
    return operation_story_within(scope, told)


@get(f"{CLUSTER}/held", opt=SCOPED)
async def held(
    request: Call,
    hub: Shared,
    name: Name,
    namespace: Namespace = None,
    node: Annotated[str | None, QueryParameter(description="Only pods on this node.")] = None,
    reason: Annotated[Reason | None, QueryParameter()] = None,
    search: Search = None,
    limit: Limit = DEFAULT_PAGE,
    cursor: Cursor = None,
) -> HeldPods:
    """Misplaced pods that stay, by name. `by_reason` counts all pages and all reasons."""
    wanted, after = (
        HeldFilter(namespace, node, search, request.user.scope),
        read_cursor(cursor, HoldKey),
    )
    return await held_pods(hub, name, wanted, reason and reason.value, limit, after)


@get(f"{CLUSTER}/nodes", opt=SCOPED)
async def nodes(request: Call, hub: Shared, name: Name, search: Search = None) -> Nodes:
    """Every node, by name."""
    found = await queries_cluster.list_nodes(hub.database, name, search, request.user.scope)
    return Nodes(await with_held(hub, name, found, request.user.scope))


@get(f"{CLUSTER}/misplaced", opt=SCOPED)
async def misplaced(
    request: Call, hub: Shared, name: Name, since: Time = None, until: Time = None
) -> Samples:
    """Misplaced pods over time: a sample for each minute with a change. One day by default."""
    now = time.time()
    start, end = parse_span(since, until, now)
    if start is None:
        start = (now if end is None else end) - _DAY_S
    if (scope := request.user.scope).limited:
        return Samples(await sample_moves(hub.database, name, start, end, scope))
    return Samples(await list_samples(hub.database, name, start, end))


@post(f"{CLUSTER}/pause", guards=[operators_only], status_code=202)
async def pause(request: Call, hub: Shared, name: Name, data: Body = None) -> Accepted:
    """Open no more moves in this cluster."""
    author, reason = request.user.name, data.reason if data else ""
    number = await requests.submit(hub.database, Action.PAUSE, name, author, reason, time.time())
    return Accepted(number, Action.PAUSE.value, author)


@post(f"{CLUSTER}/resume", guards=[operators_only], status_code=202)
async def resume(
    request: Call, hub: Shared, name: Name, data: JSONBody[Resumption | None] = None
) -> AcceptedResume:
    """Lift pauses of the hub, and close the breaker. The in-cluster switch stays as it is."""
    author, asked = request.user.name, data or Resumption()
    try:
        number, lifts, leaves = await submit_resume(
            hub.database, name, author, asked.reason, time.time(), asked.pauses
        )
    except NoSuchPauseError as error:
        raise HTTPException(str(error), status_code=409) from None
    return AcceptedResume(number, Action.RESUME.value, author, lifts, leaves)


ROUTES = (
    whoami,
    clusters,
    cluster,
    moves,
    move_stream,
    story,
    operations,
    operation_story,
    held,
    nodes,
    misplaced,
    pause,
    resume,
)
