"""Whether roost may evict now, and whether it steers. Every part of the hub asks here."""

from roost.domain.blockers import Blocker, Cause
from roost.domain.events import ExecutorStatus
from roost.domain.settings import Settings
from roost.policy.model import Policy


def why_idle(
    settings: Settings, policy: Policy, executor: ExecutorStatus | None, pause: Blocker | None
) -> Blocker | None:
    """Why no step may begin, whatever the pod. `pause` is the hub's."""
    if pause is not None:
        return pause
    if executor is not None and executor.paused is not None:
        return Cause.PAUSED_IN_CLUSTER(executor.paused)
    return why_dry(settings, policy, executor)


def why_dry(settings: Settings, policy: Policy, executor: ExecutorStatus | None) -> Blocker | None:
    """Why nothing would be evicted even with no pause."""
    if policy.dry_run:
        return Cause.PREDICTIVE()
    if not settings.apply:
        return Cause.NOT_APPLYING("rebalancer")
    if executor is None:
        return Cause.NO_EXECUTOR()
    return None if executor.apply else Cause.NOT_APPLYING("executor")


def steers(settings: Settings, executor: ExecutorStatus | None, *, live: bool) -> bool:
    """Only an executor can say. A plan on a file or a direct read takes --steer at its word."""
    return executor.steering if executor else settings.steer and not live


def unknown_to(executor: ExecutorStatus | None, command: type) -> Blocker | None:
    """An old executor would skip a new command, and the step would only expire."""
    if executor is None or command.__name__ in executor.knows:
        return None
    return (Cause.COMMAND_OFF if executor.commands else Cause.OLD_EXECUTOR)(command.__name__)
