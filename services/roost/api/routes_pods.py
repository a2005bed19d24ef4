"""The routes that lead from a name to a pod's explanation or its moves."""

from typing import Annotated

import msgspec
from litestar import get
from litestar.params import QueryParameter

from roost.api.paging import DEFAULT_PAGE, Limit
from roost.api.routes import CLUSTER, Call, Name, Shared
from roost.api.scoping import SCOPED
from roost.audit.moved import pod_moves
from roost.explain.explanation import Explanation
from roost.explain.targets import Match, matching
from roost.store.queries import MoveView


class Matches(msgspec.Struct):
    """`total` also counts those beyond the limit."""

    matches: list[Match]
    total: int


class PodMoves(msgspec.Struct):
    moves: list[MoveView]


@get(f"{CLUSTER}/explanations/{{namespace:str}}/{{pod:str}}", opt=SCOPED)
async def explanation(
    hub: Shared,
    name: Name,
    namespace: Name,
    pod: Name,
    kind: Annotated[str | None, QueryParameter(description="If several have the name.")] = None,
    limit: Limit = DEFAULT_PAGE,
) -> Explanation:
    """Why a pod or a workload stays or moves, with the best `limit` nodes and the pod's own."""
    whole = await hub.explainer.explain(name, "/".join(filter(None, (namespace, kind, pod))))
    shown = [node for rank, node in enumerate(whole.nodes) if rank < limit or node.current]
    return msgspec.structs.replace(whole, nodes=shown)


@get(f"{CLUSTER}/matches", opt=SCOPED)
async def matches(
    request: Call,
    hub: Shared,
    name: Name,
    search: Annotated[str, QueryParameter(description="name, ns/name or ns/Kind/name, or parts.")],
    limit: Limit = DEFAULT_PAGE,
) -> Matches:
    """The pods and workloads that a name, or part of one, may mean."""
    scope = request.user.scope
    found = await hub.explainer.ask(
        name, lambda reading: matching(reading.picture.state.cluster, search, scope)
    )
    return Matches(found[:limit], len(found))


@get(f"{CLUSTER}/pods/{{namespace:str}}/{{pod:str}}/moves", opt=SCOPED)
async def moves_of_pod(hub: Shared, name: Name, namespace: Name, pod: Name) -> PodMoves:
    """The latest 20 moves of a pod of this name, or that it came from, also if it is gone."""
    return PodMoves(await pod_moves(hub.database, name, namespace, pod))


POD_ROUTES = explanation, matches, moves_of_pod
