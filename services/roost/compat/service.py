"""The watcher, the deciding and the evicting in one process."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from roost.bus.memory import MemoryBus
from roost.compat.access import review_access
from roost.compat.deciding import CLUSTER, Decider
from roost.compat.evicting import run_evictions
from roost.compat.https import Https, serve_https
from roost.domain.events import CLOCK_ERROR_S
from roost.domain.facts import REQUIRED_KINDS
from roost.domain.settings import Settings
from roost.executor.dispatcher import new_identity
from roost.executor.leadership import Timing, lead
from roost.executor.rules import Rules
from roost.journal.entries import Configured
from roost.kube.client import KubeClient, connect
from roost.kube.decode import WATCHED
from roost.kube.lease import Lease
from roost.policy.model import Policy
from roost.runtime.health import Readiness
from roost.runtime.policy_files import PolicySource
from roost.runtime.retry import retry
from roost.runtime.supervise import run_together
from roost.scheduling.config import SchedulerConfig
from roost.watcher.service import run_watcher


class Leadership(NamedTuple):
    """The Lease that must be held in order to act."""

    namespace: str
    name: str
    duration_s: int
    timing: Timing


@dataclass(frozen=True)
class Service:
    policies: PolicySource
    settings: Settings
    scheduler: SchedulerConfig
    background_evictions: bool
    max_run_s: float | None
    """Run to rest and end, within this long. None goes on until it is stopped."""
    kubeconfig: str
    leadership: Leadership | None
    https: Https

    async def run(self) -> None:
        """With an interval this waits out every outage. Without, one at the start is an error."""
        readiness = Readiness()
        client = partial(connect, self.kubeconfig, None, None if self.max_run_s else readiness)
        # A client each, so that an eviction never queues behind a list.
        async with serve_https(self.https, readiness), client() as reading, client() as writing:
            act = partial(self._act, reading, writing, readiness)
            if self.leadership is None or not self.settings.apply:
                await act()
                return
            namespace, name, duration_s, timing = self.leadership
            lease = Lease(writing, namespace, new_identity(), name, duration_s)
            await lead(lease, act, readiness, True, timing)

    async def _act(self, reading: KubeClient, writing: KubeClient, readiness: Readiness) -> None:
        settings = self.settings
        review = partial(review_access, reading, apply=settings.apply)
        access = await (review() if self.max_run_s else retry("rights", review, readiness))
        began = int(reading.now() - CLOCK_ERROR_S)

        def configure() -> Configured:
            policy = self.policies.for_cluster(CLUSTER)
            if self.background_evictions:
                policy = replace(policy, background_evictions=True)
            if self.max_run_s:
                policy = _sparing_replacements(policy, began)
            return Configured(policy, settings, self.scheduler)

        bus = MemoryBus()
        edge = bus.edge(CLUSTER)
        decider = Decider(bus, configure, access.unread)
        watched = [each for each in WATCHED if each.kind in REQUIRED_KINDS - access.unread]
        rules = Rules(
            settings.apply, settings.rate, settings.max_in_flight, windows=settings.windows
        )
        await run_together(
            decider.run_to_rest(self.max_run_s) if self.max_run_s else decider.run(),
            run_watcher(
                reading,
                edge,
                readiness,
                lambda _: configure().policy.usage_queries(),
                watched=watched,
            ),
            run_evictions(writing, edge, access, rules),
        )


def _sparing_replacements(policy: Policy, began: int) -> Policy:
    """A clean-up rule that always matches would otherwise never come to rest."""
    profiles = []
    for profile in policy.profiles:
        rules = (replace(r, scope=replace(r.scope, created_before=began)) for r in profile.rules)
        profiles.append(replace(profile, rules=tuple(rules)))
    return replace(policy, profiles=tuple(profiles))
