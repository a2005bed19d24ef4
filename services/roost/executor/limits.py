"""Whether the ledger has a rate token and a slot for one more eviction."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.commands import move_of_release
from roost.domain.errors import UnavailableError
from roost.domain.events import CLOCK_ERROR_S, Result
from roost.domain.pods import Pod, is_released_for
from roost.domain.reasons import Reason
from roost.executor.answers import Answer
from roost.executor.checks import is_gone
from roost.executor.ledger import MAX_INTENTS, Intent, Ledger
from roost.executor.port import ClusterPort, Family, Scene
from roost.executor.rules import Rules
from roost.safety.owners import workload_key


class _Limit(NamedTuple):
    slots: int
    covers: Callable[[Intent], bool]
    reason: Reason
    scope: str
    lasts: Callable[[Intent, float], bool] = Intent.is_open


async def make_room(
    ledger: Ledger, scene: Scene, port: ClusterPort, rules: Rules, now: float
) -> tuple[Ledger, Answer | None]:
    """Close the intents that are over and in the way; refuse if that is not enough.

    `now` is from before the scene was read.
    """
    wait_s = ledger.next_token_at(rules.rate, now) - port.now()
    if wait_s > 0:
        detail = f"the executor allows {rules.rate}"
        return ledger, Answer(Result.REFUSED, Reason.RATE, detail, wait_s)
    for limit in _limits(scene, rules):
        rivals = {
            m: i for m, i in ledger.intents.items() if limit.lasts(i, now) and limit.covers(i)
        }
        taken = len(rivals)
        # Other workloads are read only when their slots are needed, oldest first.
        for move, intent in sorted(rivals.items(), key=lambda item: item[1].at):
            if taken < limit.slots:
                break
            try:
                if intent.releases:
                    if await _release_is_over(move, intent, port):
                        ledger, taken = ledger.with_release_ended(move), taken - 1
                elif await _is_over(intent, scene, port, now):
                    closed = replace(intent, closed=True)
                    ledger, taken = ledger.with_intent(move, closed), taken - 1
            except UnavailableError:
                # Another namespace's workload that cannot be read keeps its slot, and no more.
                if scene.pod is None or intent.namespace == scene.pod.namespace:
                    raise
        if taken >= limit.slots:
            detail = f"{limit.scope} has {taken} of {limit.slots} allowed evictions in flight"
            return ledger, Answer(Result.REFUSED, limit.reason, detail)
    ledger = ledger.pruned(now, rules.rate)
    if len(ledger.intents) >= MAX_INTENTS:
        return ledger, Answer(Result.REFUSED, Reason.LIMIT, "the executor's ledger is full")
    return ledger, None


async def free_oldest_slot(port: ClusterPort, rules: Rules) -> None:
    """Between commands, so that the next need not read a second workload before it evicts."""
    ledger, _ = await port.read_ledger()
    now = port.now()
    taken = {move: intent for move, intent in ledger.intents.items() if intent.is_open(now)}
    if len(taken) < rules.max_in_flight:
        return
    move, oldest = min(taken.items(), key=lambda item: item[1].at)
    # Steering serves only open intents, and an unready pod's is over before it is replaced.
    steering = oldest.steer_to and not oldest.steered_uid
    if not (oldest.releases or steering) and await _is_over(oldest, None, port, now):
        ledger, version = await port.read_ledger()
        if ledger.intents.get(move) == oldest:
            await port.swap_ledger(version, ledger.with_intent(move, replace(oldest, closed=True)))


def _limits(scene: Scene, rules: Rules) -> Iterator[_Limit]:
    pod = scene.pod
    assert pod is not None
    workload = workload_key(pod, scene.family.owners)
    yield _Limit(
        1,
        lambda intent: intent.workload == workload,
        Reason.WAITING,
        workload,
        Intent.holds_workload,
    )
    if slots := rules.max_per_node:
        yield _Limit(slots, lambda i: i.node == pod.node, Reason.LIMIT, f"node {pod.node}")
    if slots := rules.max_per_namespace:
        scope = f"namespace {pod.namespace}"
        yield _Limit(slots, lambda i: i.namespace == pod.namespace, Reason.LIMIT, scope)
    yield _Limit(min(rules.max_in_flight, MAX_INTENTS), lambda _: True, Reason.LIMIT, "the cluster")


async def _release_is_over(name: str, intent: Intent, port: ClusterPort) -> bool:
    return not intent.may_be_called(port.now()) and not is_released_for(
        await port.read_pod(intent.namespace, intent.pod), move_of_release(name)
    )


async def _is_over(intent: Intent, scene: Scene | None, port: ClusterPort, now: float) -> bool:
    if intent.controller is None:
        family = Family()
    elif scene and scene.pod and scene.pod.controller == intent.controller:
        family = scene.family
    else:
        family = await port.read_family(intent.namespace, intent.controller)
    if not is_gone(await _old_pod(intent, family, port), intent.pod_uid):
        in_background = intent.outcome is not None and intent.outcome.result == Result.IN_BACKGROUND
        return not intent.may_be_called(now) and not in_background
    serving = sum(pod.serving for pod in family.replicas)
    if intent.owner_unread:
        # Long after, a replacement and fewer pods than before mean that it was scaled down.
        replaced = any(
            p.serving and p.created >= intent.at - CLOCK_ERROR_S for p in family.replicas
        )
        return serving >= intent.serving or (replaced and not intent.is_open(now))
    return not family.owners or serving >= min(intent.serving, family.owners[0].desired)


async def _old_pod(intent: Intent, family: Family, port: ClusterPort) -> Pod | None:
    if family.owners or intent.owner_unread:
        return next((pod for pod in family.replicas if pod.uid == intent.pod_uid), None)
    return await port.read_pod(intent.namespace, intent.pod)
