"""Why each misplaced pod that was not chosen stays, as changes to the holds that stood before."""

from collections.abc import Callable, Iterable, Mapping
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
        keeps: Callable[[str, str], bool] = lambda *_: False,
        queued: Queued = lambda _: None,
        standing: Iterable[str] = (),
    ) -> None:
        """`keeps` says, by UID and workload, whether one that was not weighed stays as it is.

        So do the pods in `standing`, whose earlier proposals the rehearsal has played.
        """
        self._before, self._verdicts, self._keeps, self._queued = before, verdicts, keeps, queued
        self._played, self._weighed = {*chosen, *standing}, {uid for uid, _ in verdicts}
        self._moved_workloads = {each.wish.workload for each in chosen.values()}
        self._left_nodes = {each.wish.pod.node for each in chosen.values()}
        self._detail = lru_cache(maxsize=1024)(hold_detail)
        self.changed: dict[str, Hold] = {}
        self.mended: set[str] = set()
        """The UIDs of those that turn out not to be misplaced."""

    def add(self, batches: Iterable[Batch], most_changes: float) -> None:
        """A workload's. Past `most_changes`, only weighed pods get a new hold."""
        named, passed = set[str](), set[str]()
        for batch in batches:
            full = len(self.changed) >= most_changes
            for found in batch.found:
                if (uid := found.pod.uid) not in named and uid not in self._played:
                    (named if self._list(batch, found, full) else passed).add(uid)
        self.mended |= passed - named

    def _list(self, batch: Batch, found: Misplaced, full: bool) -> bool:
        """Gives whether it is misplaced still."""
        pod, workload = found.pod, batch.workload
        if pod.uid in self._weighed and (pod.uid, batch.strategy) in self._verdicts:
            if verdict := self._verdicts[pod.uid, batch.strategy]:
                self._note(batch, found, verdict)
            return verdict is not None
        moved_near = workload in self._moved_workloads or pod.node in self._left_nodes
        if moved_near and not batch.strategy.gain_now(found):
            return False
        blocker = batch.blocker_of(pod.uid) or _WAITING
        if blocker.cause is not Cause.BEHIND_MOVES:
            if not full:
                self._note(batch, found, blocker)
        elif not (full or self._keeps(pod.uid, workload)):
            self._note(batch, found, self._queued(workload) or blocker)
        return True

    def _note(self, batch: Batch, found: Misplaced, blocker: Blocker) -> None:
        uid, detail = found.pod.uid, self._detail(found.why, blocker)
        before = self._before.get(uid)
        if not (
            before
            and before.detail == detail
            and (before.strategy, before.workload) == (batch.strategy.name, batch.workload)
            and before.node == found.pod.node
            and before.blocker == blocker
        ):
            self.changed[uid] = batch.wish(found).held(blocker, detail)
