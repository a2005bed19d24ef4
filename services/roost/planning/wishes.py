"""A move that a strategy wants, and one that it can have."""

from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause, clipped
from roost.domain.commands import Waivers
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.planning.forecast.landing import Forecast
from roost.planning.strategies.base import Rank, Strategy


class Wish(NamedTuple):
    """A strategy wants this pod moved."""

    pod: Pod
    workload: str
    strategy: Strategy
    why: str

    @property
    def unhealthy(self) -> bool:
        return self.strategy.cleans_up and not self.pod.health.ready

    @property
    def waivers(self) -> Waivers:
        return self.strategy.waivers(self.pod)

    def held(self, blocker: Blocker, detail: str = "") -> Hold:
        pod = self.pod
        names = pod.uid, pod.namespace, pod.name, pod.node, self.workload, self.strategy.name
        said = detail or hold_detail(self.why, blocker)
        return Hold(*names, blocker.reason.value, said, blocker=blocker)

    def worth_telling(self, blocker: Blocker) -> Blocker | None:
        """A pod for which no node is better is at its best, unless it breaks a rule even so."""
        insists = self.strategy.rank is Rank.HARD or self.strategy.held_when_nowhere_is_better
        return blocker if insists or blocker.cause is not Cause.NOWHERE_BETTER else None


def hold_detail(why: str, blocker: Blocker) -> str:
    return f"{clipped(why)}, but {blocker.detail}"


class Choice(NamedTuple):
    """A wish that can be granted."""

    wish: Wish
    forecast: Forecast
    surge: bool = False
    downtime: str = ""
    """If it leaves its workload with no Ready replica, how to avoid that."""

    @property
    def to(self) -> str | None:
        return None if self.wish.strategy.cleans_up else next(iter(self.forecast.landings), None)

    @property
    def bare(self) -> "Choice":
        """Without the forecast's arrays, which would add up over a long plan."""
        return self._replace(forecast=self.forecast._replace(placement=None, good=None))

    def proposed(self, idle: Blocker) -> Hold:
        """In a dry run or a pause."""
        verb = "replace and then evict" if self.surge else "evict"
        detail = f"{self.wish.why}; roost would {verb} it, but {idle.detail}"
        if self.downtime:
            detail += f". That would leave no Ready replica: {self.downtime}"
        hold = self.wish.held(idle, detail)
        return replace(hold, to=self.to, downtime=bool(self.downtime), surge=self.surge)
