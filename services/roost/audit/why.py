"""`roost why`: the story of a move or an operation, or a pod's verdict and its moves."""

import asyncio
from contextlib import suppress

import msgspec

from roost.audit.held import hold_view
from roost.audit.operation_story import OperationStory
from roost.audit.pictures import IncompleteError, latest_picture
from roost.audit.story import MOST_MATCHES, Story, tell, told_by_id
from roost.domain.errors import InputError, NotFoundError
from roost.domain.pods import Pod
from roost.explain.explanation import Explanation, explanation_of
from roost.explain.picture import Picture
from roost.explain.verdicts import Action, Verdicts
from roost.store.database import Database
from roost.store.history import read_extent
from roost.store.queries import MoveView, moves_of_pod
from roost.store.queries_cluster import HoldView, clusters_of_pod
from roost.store.queries_orders import OrderView, find_order
from roost.store.queries_proposals import ProposalView, find_proposal


class Why(msgspec.Struct, frozen=True):
    """`story` is of the latest move. Pods of a StatefulSet share a name, so there may be more.

    `verdict` is what `roost explain` says of the pod now, without the nodes. `proposal` and
    `order` are for the id of one that has not started.
    """

    held: HoldView | None = None
    story: Story | None = None
    earlier: list[MoveView] = []
    operation: OperationStory | None = None
    verdict: Explanation | None = None
    proposal: ProposalView | None = None
    order: OrderView | None = None


async def why(database: Database, subject: str, cluster: str | None, wall: float) -> Why:
    """`subject` is the id of a move or an operation, a prefix of one, or NS/POD."""
    namespace, slash, pod = subject.partition("/")
    if not slash:
        return await _by_id(database, subject, cluster, wall)
    async with database.read() as connection:
        if cluster is not None:
            await read_extent(connection, cluster)
        living = await clusters_of_pod(connection, cluster, namespace, pod)
        moved = await moves_of_pod(connection, cluster, namespace, pod, MOST_MATCHES)
        concerned = {name for name, held in living.items() if held}
        found_in = sorted(concerned | {move.view.cluster for move in moved} or living)
        if len(found_in) > 1:
            raise InputError(f"{subject} is in {', '.join(found_in)}; choose one with --cluster")
        story = await tell(connection, moved[0]) if moved else None
    answer = Why(story=story, earlier=[move.view for move in moved[1:]])
    if found_in and (name := found_in[0]) in living:
        with suppress(IncompleteError):
            picture = await latest_picture(database, name, wall)
            answer = await asyncio.to_thread(_judged, answer, name, picture, namespace, pod)
    if not story and (answer.verdict is None or answer.verdict.action == Action.STAY):
        raise NotFoundError(
            f"no recorded move concerns {subject[:320]!r} and it is not held; "
            "`roost explain` says why a pod stays"
        )
    return answer


async def _by_id(database: Database, prefix: str, cluster: str | None, wall: float) -> Why:
    try:
        async with database.read() as connection:
            if cluster is not None:
                await read_extent(connection, cluster)
            told = await told_by_id(connection, prefix, cluster)
    except NotFoundError:
        with suppress(NotFoundError):
            return Why(proposal=(await find_proposal(database, prefix, cluster, wall)).view)
        with suppress(NotFoundError):
            return Why(order=await find_order(database, prefix, cluster))
        raise
    return Why(story=told) if isinstance(told, Story) else Why(operation=told)


def _judged(answer: Why, cluster: str, picture: Picture, namespace: str, name: str) -> Why:
    pods = [pod for pod in picture.state.cluster.in_namespace(Pod, namespace) if pod.name == name]
    if not pods:
        return answer
    verdicts = Verdicts(picture)
    explained = msgspec.structs.replace(explanation_of(pods, verdicts), nodes=[])
    holds = (each for each in map(verdicts.of, pods) if each.action is Action.HOLD)
    held = next((hold_view(cluster, each) for each in holds), None)
    return msgspec.structs.replace(answer, held=held, verdict=explained)
