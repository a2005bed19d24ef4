"""Why each misplaced pod that was not chosen stays, as changes to the holds that stood before."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from roost.domain.blockers import Blocker, Cause
from roost.domain.moves import Hold
from roost.planning.search.recheck import Verdicts
from roost.planning.search.survey import Batch
from roost.planning.strategies.base import Misplaced
from roost.planning.wishes import Choice, hold_detail

_WAITING = Cause.BEHIND_MOVES()

Queued = Callable[[str], Blocker | None]
"""Why a workload's pods were not weighed, where there is more to say than that they wait."""


class Listing:
    def __init__(
        self,
        before: Mapping[str, Hold],
        verdicts: Verdicts,
        chosen: Mapping[str, Choice],
        was_held: Callable[[str], bool],
        queued: Queued = lambda _: None,
    ) -> None:
        """A pod that `was_held` for its landing, and has no new verdict, keeps its hold."""
        self._queued = queued
        self._before, self._verdicts, self._was_held = before, verdicts, was_held
        self._weighed = {uid for uid, _ in verdicts}
        self._moved_workloads = {each.wish.workload for each in chosen.values()}
        self._left_nodes = {each.wish.pod.node for each in chosen.values()}
        self._detail = lru_cache(maxsize=1024)(hold_detail)
        self.named = set(chosen)
        """The UIDs of all that are misplaced."""
        self.changed: dict[str, Hold] = {}

    def add(self, batch: Batch, most_changes: float) -> None:
        """Past `most_changes`, only weighed pods get a new hold. The rest wait a round."""
        named, strategy = self.named, batch.strategy
        full = len(self.changed) >= most_changes
        usual = _WAITING if full else batch.blocker or _WAITING
        unweighed = usual.cause is Cause.BEHIND_MOVES
        usual = (self._queued(batch.workload) if unweighed else None) or usual
        sibling_moved, details = batch.workload in self._moved_workloads, {}
        for found in batch.found:
            pod, _, why = found
            uid = pod.uid
            if uid in named:
                continue
            if uid in self._weighed and (uid, strategy) in self._verdicts:
                if verdict := self._verdicts[uid, strategy]:
                    self._note(batch, found, verdict, self._detail(why, verdict))
            elif (sibling_moved or pod.node in self._left_nodes) and not strategy.gain_now(found):
                continue
            elif full or (unweighed and self._was_held(uid)):
                named.add(uid)
            else:
                if why not in details:
                    details[why] = self._detail(why, usual)
                self._note(batch, found, usual, details[why])

    def _note(self, batch: Batch, found: Misplaced, blocker: Blocker, detail: str) -> None:
        uid = found.pod.uid
        self.named.add(uid)
        before = self._before.get(uid)
        if not (
            before
            and before.detail == detail
            and (before.strategy, before.workload) == (batch.strategy.name, batch.workload)
            and before.node == found.pod.node
            and before.blocker == blocker
        ):
            self.changed[uid] = batch.wish(found).held(blocker, detail)
