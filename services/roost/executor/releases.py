"""Taking released pods back, from what is in the cluster alone, so also with the hub down."""

from typing import NamedTuple

from roost.domain.commands import Evict, move_of_release
from roost.domain.events import Result
from roost.domain.pods import Pod, is_released_for
from roost.executor.answers import Answer
from roost.executor.ledger import CALL_S, Intent
from roost.executor.port import ClusterPort
from roost.safety.surge import why_taken_back

_OVER = Answer(Result.SUPERSEDED, detail="the pod is not released any more")


class Undone(NamedTuple):
    pod: Pod
    why: str
    answer: Answer


async def undo(pod: Pod | None, move: str, port: ClusterPort) -> Answer:
    """RESTORED or SUPERSEDED if the pod is released no more."""
    if pod is None or pod.released is None or not is_released_for(pod, move):
        return _OVER
    if await port.read_owners(pod.namespace, pod.released.controller):
        return Answer(Result.RESTORED) if await port.take_back(pod) else _OVER
    why = "its ReplicaSet is gone"
    where = pod.namespace, pod.name, pod.uid, pod.node, None
    answer = await port.evict(Evict(move, *where, "Surge", "undo", why, 0, released=True), CALL_S)
    if answer.result is Result.EVICTED:
        return Answer(Result.RESTORED, detail=f"{why}, so it was evicted")
    return answer


async def end_release(name: str, port: ClusterPort) -> None:
    """Free its token and its slots."""
    while True:
        ledger, version = await port.read_ledger()
        if name not in ledger.intents:
            return
        if await port.swap_ledger(version, ledger.with_release_ended(name)) is not None:
            return


async def open_releases(port: ClusterPort) -> dict[str, Intent]:
    ledger, _ = await port.read_ledger()
    return {name: intent for name, intent in ledger.intents.items() if intent.releases}


async def tend(name: str, intent: Intent, port: ClusterPort, stop: str | None) -> Undone | None:
    """Undo one release if that is due. `stop` is a reason to undo them all."""
    move, now, undone = move_of_release(name), port.now(), None
    pod = await port.read_pod(intent.namespace, intent.pod)
    if pod and pod.released and is_released_for(pod, move):
        owners = await port.read_owners(pod.namespace, pod.released.controller)
        why = stop or why_taken_back(pod.released, owners, port.now())
        if why is None:
            return None
        undone = Undone(pod, why, await undo(pod, move, port))
        if undone.answer.result is not Result.RESTORED:
            return undone
    elif intent.may_be_called(now):
        return None  # The patch may be on its way.
    await end_release(name, port)
    return undone
