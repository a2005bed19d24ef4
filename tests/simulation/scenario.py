"""What a seed makes: nodes, workloads, budgets, a policy and limits."""

from dataclasses import dataclass, field
from enum import StrEnum
from random import Random

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.drains import DRAIN
from roost.domain.durations import Rate
from roost.domain.facts import Node
from roost.domain.pods import PodShape, PodTerm, Preference, SpreadConstraint
from roost.domain.selectors import HOSTNAME, ZONE, NodeTerm, Requirement, equality_selector
from roost.domain.settings import Approval, Settings
from roost.executor.rules import Rules
from roost.journal.entries import Configured
from roost.policy import model
from roost.scheduling.config import Profile, SchedulerConfig, ScoringStrategy
from tests.simulation.world import DAY_S, START

NAMESPACES = ("shop", "bank", "side")
*_MAIN, _SIDE = NAMESPACES
"""No budget or term of the main ones selects a pod of the last."""
LIFETIME_S = 30 * DAY_S
GIB = 2**30


class Work(StrEnum):
    """On whole nodes."""

    DRAIN = DRAIN
    UNBLOCK = model.UnblockDrains.__name__
    CONSOLIDATE = model.Consolidate.__name__
    MAKE_ROOM = model.MakeRoom.__name__


EVERY_OTHER_RULE = (
    model.RemovePodsViolatingPodAffinity(),
    model.RemovePodsViolatingPreferredPodAffinity(),
    model.BalanceZones(),
    model.RemovePodsViolatingTopologySpreadConstraint(hard=True, soft=True),
    model.RemoveDuplicates(),
    model.LowNodeUtilization(thresholds={"cpu": 25}, targets={"cpu": 45}),
    model.HighNodeUtilization(thresholds={"cpu": 20}),
    model.PodLifeTime(max_age_s=LIFETIME_S),
    model.RemovePodsHavingTooManyRestarts(threshold=3),
    model.RemoveFailedPods(min_age_s=30),
)


@dataclass(eq=False)
class Workload:
    kind: str
    name: str
    template: PodShape
    replicas: int
    grace_s: int
    surges: bool = True
    min_ready_s: int = 0
    starts_on: str | None = None
    """Without it, wherever there is room."""
    deleted: bool = False
    revision: int = 1
    sets: dict = field(default_factory=dict)
    """A Deployment's ReplicaSets: the size of each revision."""
    pods: dict = field(default_factory=dict)

    @property
    def serving(self):
        return sum(pod.serving for pod in self.pods.values())


@dataclass(eq=False)
class Budget:
    namespace: str
    name: str
    labels: dict
    workloads: list
    min_available: int | None
    max_unavailable: int | None
    disrupted: dict = field(default_factory=dict)
    synced_at: float = START

    @property
    def desired_healthy(self):
        if self.min_available is not None:
            return self.min_available
        return max(0, sum(workload.replicas for workload in self.workloads) - self.max_unavailable)


class Scenario:
    def __init__(self, dice):
        self._dice = dice
        self._surge, self._steer = dice.random() < 0.6, dice.random() < 0.45
        self.work = set(dice.sample(list(Work), dice.choice((0,) * 9 + (1,) * 8 + (2, 2, 4))))
        self._surge |= Work.UNBLOCK in self.work and dice.random() < 0.5
        self.nodes = [self._node(index) for index in range(dice.randint(3, 5))]
        count = dice.choice((2, 2, 2, 3)) if self.work else dice.choice((2, 2, 3, 3, 4))
        self.workloads = [self._workload(f"w{index}") for index in range(count)]
        self.budgets = self._budgets()
        self.all_plugins = dice.random() < 0.15
        self.rules, settings = self._limits()
        policy = self._policy()
        if model.RemovePodsViolatingPodAffinity() in policy.profiles[0].rules:
            self._require_company()
        self.load = self.guarded = self.tenant = None
        self._add_work()
        self.whims = Random(repr(dice.getstate()[1][:4]))
        """The dice of those who approve and order. The others' throws do not depend on them."""
        self.manual, self.orders = self.whims.random() < 0.2, self.whims.choice((0,) * 6 + (2, 5))
        settings = replace(settings, approval=Approval.MANUAL if self.manual else Approval.AUTO)
        self.configured = Configured(policy, settings, self._scheduler(policy))

    def has(self, rule):
        return self.configured.policy.first(rule) is not None

    def _node(self, index):
        name, cores = f"n{index}", self._dice.choice((2, 4, 4))
        cores = 2 if Work.MAKE_ROOM in self.work else cores
        return Node(
            name,
            labels={HOSTNAME: name, ZONE: f"z{index % 2}"},
            allocatable={"cpu": cores * 1000, "memory": 8 * GIB, "pods": 110},
            ready_since=int(START) - DAY_S,
        )

    def _workload(self, name):
        dice = self._dice
        requests = {"cpu": dice.choice((100, 250, 500, 900)), "memory": GIB // 2}
        template = PodShape(
            dice.choice(_MAIN),
            labels={"app": name},
            annotations={markers.HOLD: "true"} if dice.random() < 0.04 else {},
            requests=requests,
            scored_requests=requests,
            **self._node_wishes(),
            **self._pod_wishes(name),
        )
        kind = dice.choice(("Deployment", "Deployment", "StatefulSet"))
        replicas, grace_s = dice.choice((1, 1, 2, 2, 3)), dice.choice((1, 5, 30, 90))
        min_ready_s = dice.choice((0, 0, 0, 20)) if kind == "Deployment" else 0
        return Workload(kind, name, template, replicas, grace_s, dice.random() < 0.9, min_ready_s)

    def _add_work(self):
        """What makes each kind likely to be needed. Nothing makes sure that it can be done."""
        dice, names = self._dice, [node.name for node in self.nodes]
        if Work.MAKE_ROOM in self.work:
            self._fragment(names)
        if Work.CONSOLIDATE in self.work:
            self._plain("light", 250, starts_on=dice.choice(names))
            self.load = self._plain("load", dice.choice((900, 1500)), replicas=0)
        if Work.DRAIN in self.work:
            self.tenant = self._plain("tenant", 250, dice.choice((1, 2)), dice.choice(names[2:]))
        if Work.UNBLOCK in self.work:
            self.guarded = w = self._plain("guarded", 250, starts_on=dice.choice(names))
            self.budgets.append(Budget(_SIDE, w.name, w.template.labels, [w], 1, None))

    def _fragment(self, names):
        """A large pod is Pending, or away from home, because each node has a small one."""
        dice, away = self._dice, self._dice.random() < 0.35
        for name in names[: -1 if away else None]:
            priority = dice.choice((0, 0, 5, 10))
            self._plain(f"small-{name}", dice.choice((500, 700)), 1, name, priority=priority)
        home = NodeTerm(equality_selector({HOSTNAME: names[0]}))
        wishes = {"preferred_nodes": (Preference(100, home),)} if away else {}
        replicas, start = (1, names[-1]) if away else (dice.choice((1, 1, 2)), None)
        self._plain("large", 1600, replicas, start, priority=dice.choice((0, 5, 5)), **wishes)

    def _plain(self, name, cpu, replicas=1, starts_on=None, **more):
        requests = {"cpu": cpu, "memory": GIB // 2}
        template = PodShape(
            _SIDE, labels={"app": name}, requests=requests, scored_requests=requests, **more
        )
        grace_s = self._dice.choice((1, 5, 30))
        self.workloads.append(
            Workload("Deployment", name, template, replicas, grace_s, starts_on=starts_on)
        )
        return self.workloads[-1]

    def _node_wishes(self):
        labels = self._dice.choice(self.nodes).labels
        host, zone = (NodeTerm((Requirement(k, "In", (labels[k],)),)) for k in (HOSTNAME, ZONE))
        at_home = {"preferred_nodes": (Preference(100, host),)}
        in_zone = {"preferred_nodes": (Preference(50, zone),)}
        return self._dice.choice((at_home, at_home, in_zone, {"required_nodes": (zone,)}, {}))

    def _pod_wishes(self, name):
        dice, own = self._dice, equality_selector({"app": name})
        other = equality_selector({"app": "w1" if name == "w0" else "w0"})
        key = dice.choice((HOSTNAME, ZONE))
        wishes = (
            {"required_anti_affinity": (PodTerm(HOSTNAME, dice.choice((own, other))),)},
            {"preferred_anti_affinity": (PodTerm(key, own, weight=50),)},
            {"preferred_affinity": (PodTerm(key, other, NAMESPACES, weight=80),)},
            {"spread": (SpreadConstraint(key, 1, dice.random() < 0.5, own),)},
        )
        return dice.choice(wishes) if dice.random() < 0.5 else {}

    def _require_company(self):
        last = self.workloads[-1]
        term = PodTerm(HOSTNAME, equality_selector({"app": "w0"}), NAMESPACES)
        last.template = replace(last.template, required_affinity=(term,))

    def _budgets(self):
        """One for each of some workloads, or one for a namespace, and now and then both."""
        dice, budgets = self._dice, []
        for namespace in _MAIN:
            members = [w for w in self.workloads if w.template.namespace == namespace]
            shared = dice.random() < 0.3
            groups = [("all", {}, members)] if shared and members else []
            groups += [
                (w.name, w.template.labels, [w])
                for w in members
                if dice.random() < (0.05 if shared else 0.5)
            ]
            for name, labels, workloads in groups:
                size = sum(w.replicas for w in workloads)
                least = dice.choice((None, None, size - 1, size - 1, max(size - 2, 0), size))
                most = dice.choice((1, 1, 1, 1, 0)) if least is None else None
                budgets.append(Budget(namespace, name, labels, workloads, least, most))
        return budgets

    def _policy(self):
        dice = self._dice
        [profile] = model.DEFAULT_POLICY.profiles
        extra = EVERY_OTHER_RULE
        if not self.all_plugins:
            extra = tuple(dice.sample(extra, dice.choice((0, 0, 1, 2))))
        spare = dice.choice((0, 10, 30))
        rules = model.UnblockDrains(), model.Consolidate(spare=spare), model.MakeRoom()
        extra += tuple(rule for rule in rules if self.all_plugins or rule.name in self.work)
        return model.Policy(
            (replace(profile, rules=profile.rules + extra),),
            max_total=dice.choice((None, None, None, 2, 3)),
            max_per_node=dice.choice((None, None, None, 1)),
            max_per_namespace=dice.choice((None, None, None, 1, 2)),
        )

    def _scheduler(self, policy):
        """HighNodeUtilization is meant for a scheduler that packs.

        On so few nodes, steering is mostly needed where the scheduler does not score a wish.
        """
        empties = any(rule.name == "HighNodeUtilization" for rule in policy.profiles[0].rules)
        if empties and self._dice.random() < 0.6:
            return SchedulerConfig((Profile(strategy=ScoringStrategy.MOST_ALLOCATED),))
        if self._steer and self._dice.random() < 0.7:
            deaf = tuple(score for score in Profile().scores if "Affinity" not in score[0])
            return SchedulerConfig((Profile(scores=deaf),))
        return SchedulerConfig()

    def _limits(self):
        """Either end may be the laxer one, so that neither can hide behind the other."""
        dice = self._dice
        rate = dice.choice((Rate(10, 60), Rate(3, 60), Rate(2, 30), Rate(1, 15)))
        at_once = {
            "max_in_flight": dice.choice((1, 2, 10, 10)),
            "max_per_node": dice.choice((None, None, 1)),
            "max_per_namespace": dice.choice((None, None, 1)),
        }
        laxer = self.laxer = dice.choice(("neither", "neither", "hub", "executor"))
        own_rate = Rate(100, 60) if laxer == "executor" else rate
        rules = Rules(True, own_rate, steering=self._steer, surge=self._surge, **at_once)
        settings = Settings(
            apply=True,
            steer=self._steer,
            surge=self._surge,
            allow_downtime=dice.random() < 0.3,
            allow_pending=dice.random() < 0.1,
            settle_s=dice.choice((0, 20, 120)),
            cycle_s=dice.choice((30, 60, 600)),
            **({} if laxer == "hub" else {"rate": rate, **at_once}),
        )
        return rules, settings
