"""Which new pod is the one replacement that an intent may steer. Replicas agree by the ledger."""

from msgspec.structs import replace

from roost.domain.controllers import controller_of
from roost.domain.pods import Pod
from roost.executor.ledger import Intent, Ledger
from roost.executor.port import ClusterPort

CLAIM_S = 10.0
"""A later admission step can reject a gated pod, so a claim that no pod follows runs out."""
_PROMPT_S = 30.0


def unclaimed(
    ledger: Ledger, namespace: str, controller_uid: str, name: str, now: float
) -> str | None:
    """The move that is waiting for this new pod."""
    for move, intent in ledger.intents.items():
        free = intent.gated_at is None or now >= intent.gated_at + CLAIM_S
        if free and not intent.steered_uid and _fits(intent, namespace, controller_uid, name):
            # A ReplicaSet replaces at once, so a later pod belongs to something else.
            controller = controller_of(intent.controller)
            prompt = controller.overlaps and controller.keeps_count
            if intent.is_open(now) and not (prompt and now >= intent.spent_at + _PROMPT_S):
                return move
    return None


async def claim(port: ClusterPort, namespace: str, controller_uid: str, name: str) -> bool:
    """Whether this pod, which is being admitted, has won the right to be gated."""
    while True:
        ledger, version = await port.read_ledger()
        move = unclaimed(ledger, namespace, controller_uid, name, port.now())
        if move is None:
            return False
        claimed = replace(ledger.intents[move], gated_at=port.now())
        if await port.swap_ledger(version, ledger.with_intent(move, claimed)):
            return True


async def bind(port: ClusterPort, pod: Pod) -> tuple[str, str] | None:
    """Tie a gated pod to its intent for good, and return the move and its destination."""
    controller_uid = pod.shape.controller.uid if pod.shape.controller else ""
    while True:
        ledger, version = await port.read_ledger()
        for move, intent in ledger.intents.items():
            if (
                intent.steer_to
                and intent.gated_at is not None
                and intent.steered_uid in (None, pod.uid)
                and intent.is_open(port.now())
                and _fits(intent, pod.namespace, controller_uid, pod.name)
            ):
                bound = ledger.with_intent(move, replace(intent, steered_uid=pod.uid))
                if intent.steered_uid or await port.swap_ledger(version, bound):
                    return move, intent.steer_to
                break
        else:
            return None


def _fits(intent: Intent, namespace: str, controller_uid: str, name: str) -> bool:
    ref = intent.controller
    return (
        intent.steer_to is not None
        and ref is not None
        and (intent.namespace, ref.uid) == (namespace, controller_uid)
        and (not controller_of(ref).same_name or intent.pod == name)
    )
