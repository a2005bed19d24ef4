"""The moves that a pod went by or came from."""

from roost.audit.times import format_time
from roost.domain.errors import InputError
from roost.store.database import Database
from roost.store.queries import MoveView, moves_of_pod

_MOST = 20


async def pod_moves(database: Database, cluster: str, namespace: str, pod: str) -> list[MoveView]:
    """Newest first."""
    async with database.read() as connection:
        return [m.view for m in await moves_of_pod(connection, cluster, namespace, pod, _MOST)]


async def gone_by_move(database: Database, cluster: str, target: str) -> InputError | None:
    """What to say of a pod that is no more, if roost evicted it."""
    parts = target.strip().split("/")
    namespace, pod = parts[0] if len(parts) > 1 else "default", parts[-1]
    moves = await pod_moves(database, cluster, namespace, pod) if target.isprintable() else ()
    for move in moves:
        if move.pod == pod and move.evicted_at:
            new = f", and {move.replacement} replaced it" if move.replacement else ""
            return InputError(
                f"{namespace}/{pod} is gone. Move {move.id} evicted it at "
                f"{format_time(move.evicted_at)}{new}; `roost why {move.id}` tells the story"
            )
    return None
