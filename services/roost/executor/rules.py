"""The executor's own options. No command can loosen them."""

from roost.domain.commands import Evict, Mark, Release, Restore, Unmark
from roost.domain.durations import Rate
from roost.domain.events import ExecutorStatus
from roost.domain.value import Value


class Rules(Value, frozen=True):
    apply: bool = False
    rate: Rate = Rate(10, 60)
    max_in_flight: int = 10
    max_per_namespace: int | None = None
    max_per_node: int | None = None
    windows: tuple[str, ...] = ()
    steering: bool = False
    """Whether the last probe reached the webhook."""
    surge: bool = False

    def status(self, paused: str | None) -> ExecutorStatus:
        kinds = Evict, *([Release] if self.surge else []), Restore, Mark, Unmark
        knows = tuple(kind.__name__ for kind in kinds)
        return ExecutorStatus(self.apply, paused, self.steering, self.rate, self.windows, knows)
