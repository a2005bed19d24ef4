"""A scripted edge for the hub's tests: numbered messages about a cluster with pods to move."""

from msgspec.structs import replace

from roost.domain.events import (
    MESSAGE_VERSION,
    Deleted,
    EventMessage,
    ExecutorStatus,
    ListEnded,
    ListStarted,
    Outcome,
    Result,
    Upserted,
    WatcherStatus,
)
from roost.domain.facts import REQUIRED_KINDS, kind_of
from roost.domain.pods import Pod
from roost.domain.selectors import HOSTNAME
from roost.domain.settings import Settings
from roost.journal.entries import Configured
from roost.policy.model import DEFAULT_POLICY
from roost.scheduling.config import SchedulerConfig
from tests.support.manifests import node, prefers, running
from tests.support.planning import facts_of

HEARTBEAT = WatcherStatus("1.34.3")
ACTING = ExecutorStatus(apply=True)


def configured(**settings):
    return Configured(DEFAULT_POLICY, Settings(**{"apply": True} | settings), SchedulerConfig())


def away_from_home(*workloads):
    """Each workload has one pod, on `away`, that prefers `home`."""
    affinity = prefers(HOSTNAME, "home")
    pods = [running(name, ["away"], affinity=affinity) for name in workloads or ["web"]]
    return facts_of(node("home"), node("away"), pods)


def full_list(facts):
    events = []
    for kind in sorted(REQUIRED_KINDS):
        listed = [Upserted(fact) for fact in facts if kind_of(fact) == kind]
        events += [ListStarted(kind), *listed, ListEnded(kind)]
    return events


def pod_named(facts, name):
    return next(fact for fact in facts if isinstance(fact, Pod) and fact.name == name)


def evicted(command):
    return Outcome(command.move, Result.EVICTED)


def replaced(facts, command, landing="home"):
    old = pod_named(facts, command.pod)
    new = replace(old, uid=f"{old.uid}-new", name=f"{old.name}-new", node=landing)
    return [Deleted("Pod", old.uid), Upserted(new)]


class Source:
    def __init__(self, name, uid="uid-1"):
        self.name, self.uid, self.number = name, uid, 0

    def stamp(self, events, at):
        first, self.number = self.number + 1, self.number + len(events)
        return [
            EventMessage(MESSAGE_VERSION, self.name, number, at, self.uid, event)
            for number, event in enumerate(events, first)
        ]
