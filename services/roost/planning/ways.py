"""Which way a pod would go: its replacement first, or evicted first, with or without downtime."""

from functools import cached_property

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Release
from roost.domain.pods import Pod
from roost.journal.state import State
from roost.safety.mode import unknown_to
from roost.safety.surge import bears_downtime, cannot_surge, is_last_replica


class Ways:
    def __init__(self, state: State) -> None:
        self._cluster, self._book = state.cluster, state.book
        self._settings = state.book.configuration.settings
        self._bars: dict[str, Blocker | None] = {}

    def surges(self, pod: Pod) -> bool:
        return self._settings.surge and pod.serving and not (self._bar(pod) or self._unknown)

    def keeps_one(self, pod: Pod, allowed: bool | None = None) -> bool:
        """Whether it may not be evicted as its workload's last Ready replica.

        `allowed` stands in for `--allow-downtime`.
        """
        allowed = self._settings.allow_downtime if allowed is None else allowed
        return self._settings.surge and not (allowed or bears_downtime(self._cluster, pod))

    def against_evicting_first(self, pod: Pod, allowed: bool | None = None) -> Blocker | None:
        if not (self.keeps_one(pod, allowed) and is_last_replica(self._cluster, pod)):
            return None
        return self._bar(pod) or self._unknown or Cause.LAST_REPLICA()

    def why_not_surged(self, pod: Pod, blocker: Blocker) -> Blocker:
        """A budget that a surge would get through is not what holds the pod."""
        stands_in = self._settings.surge and blocker.cause is Cause.BUDGET_NEEDS_ALL
        return (self._unknown if stands_in and not self._bar(pod) else None) or blocker

    def downtime(self, pod: Pod) -> str:
        """If evicting it first leaves no Ready replica, how to avoid that."""
        if not is_last_replica(self._cluster, pod):
            return ""
        if bar := self._bar(pod) or (self._unknown if self._settings.surge else None):
            return f"add a replica, since {bar.detail.rpartition('replica, and ')[2]}"
        if self._settings.surge:
            return "make room for the replacement beside the old pod"
        return "--surge would start the replacement first"

    def _bar(self, pod: Pod) -> Blocker | None:
        if pod.shape.key not in self._bars:
            self._bars[pod.shape.key] = cannot_surge(self._cluster, pod)
        return self._bars[pod.shape.key]

    @cached_property
    def _unknown(self) -> Blocker | None:
        return unknown_to(self._book.executor, Release)
