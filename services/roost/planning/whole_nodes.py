"""A node that is to be emptied is begun only if every one of its pods could go."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.reasons import Reason
from roost.planning.trial import Trial
from roost.planning.wishes import Choice, Wish


class Judge(Protocol):
    def obstacle(self, wish: Wish) -> Blocker | None: ...

    def landing(self, wish: Wish) -> Choice | Blocker: ...


class Stuck(NamedTuple):
    wish: Wish
    blocker: Blocker


class Proof(NamedTuple):
    choices: list[Choice]
    """In an order in which they can be carried out."""
    stuck: list[Stuck]


def is_brief(blocker: Blocker) -> bool:
    """The pod only waits its turn."""
    return blocker.cause in (Cause.BEHIND_MOVES, Cause.SIBLING_RELEASED, Cause.REPLICA_NEW)


def is_in_turn(blocker: Blocker) -> bool:
    return is_brief(blocker) or blocker.reason is Reason.LIMIT


def prove(
    judge: Judge,
    wishes: Sequence[Wish],
    trial: Trial,
    bearable: Callable[[Blocker], bool] = is_brief,
    *,
    thorough: bool = False,
) -> Proof:
    """Plays each move on `trial`. It stops at the first pod that is stuck, unless `thorough`."""
    proof, movable = Proof([], []), []
    for wish in wishes:
        if (blocker := judge.obstacle(wish)) is None or bearable(blocker):
            movable.append(wish)
            continue
        proof.stuck.append(Stuck(wish, blocker))
        if not thorough:
            return proof
    left = []
    for wish in movable:
        if blocker := _play(judge, wish, trial, proof):
            if not thorough:
                return Proof(proof.choices, [Stuck(wish, blocker)])
            left.append((wish, blocker, len(proof.choices)))
    # One may have to follow a pod that came later.
    for wish, blocker, played in left:
        follows = wish.pod.shape.required_affinity or wish.pod.shape.spread
        again = follows and played < len(proof.choices)
        if still := (_play(judge, wish, trial, proof) if again else blocker):
            proof.stuck.append(Stuck(wish, still))
    return proof


def _play(judge: Judge, wish: Wish, trial: Trial, proof: Proof) -> Blocker | None:
    verdict = judge.landing(wish)
    if isinstance(verdict, Blocker):
        return verdict
    pod = wish.pod
    trial.set("Pod", pod.uid, replace(pod, node=verdict.to) if verdict.to else None)
    proof.choices.append(verdict.bare)
    return None
