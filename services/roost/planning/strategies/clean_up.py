"""What the strategies share that judge a pod by its state and not by its place."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterator

from roost.domain.pods import ContainerState, Pod, PodHealth, PodShape
from roost.planning.strategies.base import Misplaced, Rank, Strategy
from roost.scheduling.groups import Group

_FAR_FUTURE = 2**33


class CleanUp(Strategy):
    rank = Rank.CLEAN_UP

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        # The cluster keeps one object for equal healths, and most pods are equally healthy.
        verdicts: dict[int, bool] = {}
        cut_off = self.scope.created_before or math.inf
        for group in groups:
            if not (self.covers(next(iter(group.pods.values()))) and self.takes(group.shape)):
                continue
            for pod in group.pods.values():
                suspect = verdicts.get(id(pod.health))
                if suspect is None:
                    suspect = verdicts[id(pod.health)] = self.suspects(pod.health)
                if suspect and pod.created < cut_off and (found := self.examine(pod)):
                    yield found

    def takes(self, shape: PodShape) -> bool:
        return True

    @abstractmethod
    def suspects(self, health: PodHealth) -> bool:
        """The criteria that do not depend on time."""

    @abstractmethod
    def examine(self, pod: Pod) -> Misplaced | None:
        """The rest, for a pod whose shape and health qualify."""


def oldest_first(pod: Pod) -> int:
    """An urgency that does not change with the time, unlike the pod's age."""
    return _FAR_FUTURE - pod.created


def containers(
    health: PodHealth, *, init: bool = False, ephemeral: bool = False
) -> list[ContainerState]:
    wanted = {"app": True, "init": init, "ephemeral": ephemeral}
    return [each for each in health.containers if wanted[each.role]]


def reasons(health: PodHealth, states: list[ContainerState]) -> set[str]:
    """The pod's own reason, and why its containers are waiting or have ended."""
    found = {health.reason, *(c.waiting for c in states), *(c.terminated for c in states)}
    return found - {""}


def exited_with(codes: tuple[int, ...], states: list[ContainerState]) -> bool:
    """True too when no codes are asked for."""
    return not codes or any(each.exit_code in codes for each in states)


def owned_by(shape: PodShape, kinds: tuple[str, ...]) -> bool:
    return any(owner.kind in kinds for owner in shape.owners)
