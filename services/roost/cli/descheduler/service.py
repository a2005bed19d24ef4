"""The watcher, the deciding and the evicting in one process, wired from descheduler's flags."""

from functools import partial

from msgspec.structs import replace

from roost.bus.memory import MemoryBus
from roost.cli.descheduler.access import review_access
from roost.cli.descheduler.deciding import CLUSTER, Decider
from roost.cli.descheduler.evicting import run_evictions
from roost.cli.descheduler.flags import Election, Own, Run, Serving
from roost.cli.descheduler.https import serve_https
from roost.domain.events import CLOCK_ERROR_S
from roost.domain.facts import REQUIRED_KINDS
from roost.executor.dispatcher import new_identity
from roost.executor.leadership import Timing, lead
from roost.executor.rules import Rules
from roost.journal.entries import Configured
from roost.kube.client import KubeClient, connect
from roost.kube.credentials import IN_CLUSTER
from roost.kube.decode import WATCHED
from roost.kube.lease import Lease
from roost.policy.model import Policy
from roost.runtime.health import Readiness
from roost.runtime.policy_files import FROM_CLUSTER, PolicySource, load_scheduler_config
from roost.runtime.retry import retry
from roost.runtime.supervise import run_together
from roost.watcher.service import run_watcher


class Service:
    """Bad flags and a bad policy are raised here, before anything is served or called."""

    def __init__(self, run: Run, election: Election, serving: Serving, own: Own) -> None:
        self._settings = own.settings(run)
        self._max_run_s = None if run.interval_s else own.max_run_s
        self._election, self._election_s = election, election.seconds(run.interval_s)
        self._background = run.background_evictions
        run.check()
        path = run.policy_config_file
        self._policies = PolicySource(f"./{path}" if path == FROM_CLUSTER else path)
        self._scheduler = load_scheduler_config(own.scheduler_config)
        self._kubeconfig = run.kubeconfig or IN_CLUSTER
        self._serving = serving
        self._readiness = Readiness()

    async def run(self) -> None:
        """With an interval this waits out every outage. Without, one at the start is an error."""
        readiness = self._readiness
        client = partial(connect, self._kubeconfig, None, None if self._max_run_s else readiness)
        # A client each, so that an eviction never queues behind a list.
        async with serve_https(self._serving, readiness), client() as reading, client() as writing:
            act = partial(self._act, reading, writing)
            if self._election_s is None or not self._settings.apply:
                await act()
                return
            duration_s, deadline_s, period_s = self._election_s
            namespace, name = self._election.lease_namespace, self._election.lease_name
            lease = Lease(writing, namespace, new_identity(), name, duration_s)
            await lead(lease, act, readiness, True, Timing(period_s, period_s, deadline_s))

    async def _act(self, reading: KubeClient, writing: KubeClient) -> None:
        settings, readiness = self._settings, self._readiness
        review = partial(review_access, reading, apply=settings.apply)
        access = await (review() if self._max_run_s else retry("rights", review, readiness))
        began = int(reading.now() - CLOCK_ERROR_S)

        def configure() -> Configured:
            policy = self._policies.for_cluster(CLUSTER)
            if self._background:
                policy = replace(policy, background_evictions=True)
            if self._max_run_s:
                policy = _sparing_replacements(policy, began)
            return Configured(policy, settings, self._scheduler)

        bus = MemoryBus()
        edge = bus.edge(CLUSTER)
        decider = Decider(bus, configure, access.unread)
        watched = [each for each in WATCHED if each.kind in REQUIRED_KINDS - access.unread]
        rules = Rules(
            settings.apply, settings.rate, settings.max_in_flight, windows=settings.windows
        )
        await run_together(
            decider.run_to_rest(self._max_run_s) if self._max_run_s else decider.run(),
            run_watcher(reading, edge, readiness, lambda _: configure().policy, watched=watched),
            run_evictions(writing, edge, access, rules),
        )


def _sparing_replacements(policy: Policy, began: int) -> Policy:
    """A clean-up rule that always matches would otherwise never come to rest."""
    profiles = []
    for profile in policy.profiles:
        rules = (replace(r, scope=replace(r.scope, created_before=began)) for r in profile.rules)
        profiles.append(replace(profile, rules=tuple(rules)))
    return replace(policy, profiles=tuple(profiles))
