"""A small cluster of every kind of workload, in which anything may change at random."""

import random
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from roost.domain import facts, markers
from roost.domain.aside import Aside, MayStandIn
from roost.domain.durations import Rate
from roost.domain.events import Deleted, ExecutorStatus, Upserted
from roost.domain.facts import kind_of
from roost.domain.owners import Owner
from roost.domain.pods import Pod, PodHealth
from roost.domain.selectors import HOSTNAME, ZONE, Requirement, Taint
from roost.domain.settings import Approval
from roost.journal.decisions import Approved, Vetoed, VetoLifted
from roost.journal.entries import Paused, Resumed
from roost.policy import model
from tests.support import manifests as k
from tests.support.obedient import COMMANDS, Obedient
from tests.support.planning import NOW, facts_of

HOSTS, APPS, SPACES = list("abcdefg"), ["web", "db", "cache", "queue", "mail"], ["default", "shop"]
_FURTHER_RULES = (
    model.LowNodeUtilization(thresholds={"cpu": 25}, targets={"cpu": 45}),
    model.HighNodeUtilization(thresholds={"cpu": 20}),
    model.PodLifeTime(max_age_s=900),
    model.RemoveFailedPods(min_age_s=30),
    *(model.UnblockDrains(), model.MakeRoom(), model.Consolidate()),
)
_HEALTHS = (
    *(PodHealth(started_after_s=0), PodHealth(started_after_s=0)),
    *(PodHealth(ready=False), PodHealth("Failed", ready=False)),
)
_ASIDES = Aside("odd"), Aside("odd", ("labels",))
_ANNOTATIONS = (
    *({}, {}, {markers.HOLD: "true"}, {markers.DO_NOT_DISRUPT: "100s"}),
    *({markers.WINDOW: "08:02-08:06"}, {markers.SURGE: "false"}),
)


class Restless(Obedient):
    """`decide` is the caller's to give. It is called after every entry."""

    def __init__(self, seed, decide):
        self.dice, self.decide = random.Random(seed), lambda: None
        nodes = [self._node(name) for name in HOSTS[:-1]]
        others = [k.namespace(name) for name in SPACES], map(self._workload, APPS)
        self._known = facts_of(nodes, *map(list, others), k.pod("bare", "a"), k.service("web"))
        self._known += [facts.ResourceQuota(each, "quota", {"pods": 9}) for each in SPACES]
        self._known += [facts.PriorityClass("high", 100), *facts_of(self._node(HOSTS[-1]))]
        super().__init__(self._known[:-1], restarts=False, **self._options())
        self.decide = lambda: decide(self.state, self.now, memory=self.memory)

    def tell(self, *changes):
        for change in changes:
            super().tell(change)
            if self.dice.random() < self._eagerness:
                self.decide()

    def play(self, steps):
        dice = self.dice
        changes = [self._pod] * 4 + [self._node_change] * 3 + [self._owner, self._budget] * 2
        changes += [self._come_or_go] * 3 + [self._time] * 2 + [self._person, self._rarer]
        for _ in range(steps):
            dice.choice(changes)()
            for _ in range(dice.choice((0, 1, 1, 3))):
                if not (round_ := self.decide().round).empty:
                    self.tell(round_)
                    self.inbox += round_.commands
            if self.inbox and dice.random() < 0.4:
                with suppress(KeyError):  # Its pod has gone meanwhile.
                    self._obey(self.inbox.pop(0))
            if dice.random() < 0.2:
                self._schedule()

    def _options(self):
        dice = self.dice
        self._eagerness = dice.choice((0, 1))
        evictor = model.Evictor(
            min_age_s=dice.choice((None, None, 200)),
            min_replicas=dice.choice((0, 0, 3)),
            priority_class=dice.choice((None, None, "high")),
            namespace_selector=dice.choice(((), (), (Requirement("frozen", "DoesNotExist"),))),
        )
        rules = model.RECOMMENDED_POLICY.profiles[0].rules
        rules += tuple(rule for rule in _FURTHER_RULES if dice.random() < 0.15)
        limit = dice.choice(("max_total", "max_per_node", "max_per_namespace", None, None))
        policy = model.Policy(
            (model.Profile("test", rules, evictor),),
            node_selector=dice.choice(((), (), (Requirement("spare", "DoesNotExist"),))),
            **({limit: 2} if limit else {}),
        )
        return {
            "policy": policy,
            "apply": dice.random() < 0.7,
            "approval": dice.choice((Approval.AUTO, Approval.AUTO, Approval.MANUAL)),
            "steer": dice.random() < 0.5,
            "surge": dice.random() < 0.5,
            "rate": Rate(dice.choice((1, 3, 100)), 120),
            "windows": dice.choice(((), (), (), ("08:00-08:04", "08:07-20:00"))),
        }

    def _node(self, name):
        return k.node(name, self.dice.choice((3, 6, 20)), zone=self.dice.choice("1123"))

    def _workload(self, name):
        dice, home = self.dice, self.dice.choice(SPACES)

        def about():
            return dice.choice([name, name, *APPS, {"tier": "all"}]), dice.choice([HOSTNAME, ZONE])

        reach = dice.choice([{}, {}, {"namespaceSelector": {"matchLabels": {"frozen": "yes"}}}])
        terms = [
            k.avoids(*about(), weight=dice.choice([None, 100]), **reach),
            k.joins(*about(), weight=dice.choice([None, 100]), **reach),
            k.requires(ZONE, "1", "2"),
            k.prefers(*dice.choice([(ZONE, "3"), (HOSTNAME, *dice.sample(HOSTS, 2))])),
        ]
        honor = {"nodeTaintsPolicy": dice.choice(["Honor", "Ignore"])}
        spread = [k.spread(*about(), hard=dice.random() < 0.5, **honor)] * (dice.random() < 0.3)
        mounts = dice.random() < 0.3
        workload = k.running(
            name,
            dice.choices(HOSTS[: dice.randint(1, 6)], k=dice.choice((1, 2, 3, 4, 8))),
            dice.choice(["Deployment", "Deployment", "StatefulSet", "Job"]),
            namespace=home,
            labels={"tier": "all"},
            cpu=dice.choice(["100m", "500m", "1"]),
            affinity=k.affinities(*dice.sample(terms, dice.choice((0, 0, 1, 1, 2)))),
            topologySpreadConstraints=spread,
            volumes=[k.mounts(name)] * mounts,
        )
        storage = k.volume(name, name, namespace=home), k.claim(name, name, namespace=home)
        budget = k.pdb(name, dice.choice([name, {"tier": "all"}]), namespace=home)
        return [workload, storage * mounts, [budget] * (dice.random() < 0.4)]

    def _any(self, kind):
        found = [fact for fact in self.state.cluster.all_facts() if isinstance(fact, kind)]
        return self.dice.choice(found) if found else None

    def _alter(self, kind, alterations):
        if fact := self._any(kind):
            self.see(replace(fact, **self.dice.choice(alterations(fact))))

    def _pod(self):
        dice = self.dice
        self._alter(
            Pod,
            lambda pod: [
                *[{"node": dice.choice(HOSTS)}] * 3,
                {"health": dice.choice(_HEALTHS), "created": int(self.now)},
                {"health": _HEALTHS[0], "deleted": None},
                {"deleted": int(self.now)},
                {"shape": replace(pod.shape, aside=dice.choice((None, None, *_ASIDES)))},
                {"node": None, "health": PodHealth("Pending", ready=False)},
                {"shape": replace(pod.shape, labels=pod.shape.labels | {"app": dice.choice(APPS)})},
                {"shape": replace(pod.shape, annotations=dice.choice(_ANNOTATIONS))},
            ],
        )

    def _node_change(self):
        dice = self.dice
        self._alter(
            facts.Node,
            lambda node: [
                *[{"cordoned": dice.random() < 0.5}, {"ready": dice.random() < 0.6}] * 2,
                {"taints": dice.choice([(), (), (Taint("special", effect="NoSchedule"),)])},
                {"labels": {HOSTNAME: node.name, ZONE: dice.choice("01234")}},
                {"labels": node.labels | {"spare": "yes"}},
                {"allocatable": node.allocatable | {"cpu": dice.choice((1000, 20_000))}},
            ],
        )

    def _owner(self):
        dice = self.dice
        self._alter(
            Owner,
            lambda _: [
                {"desired": dice.randint(1, 4)},
                {"observed": dice.random() < 0.6},
                {"annotations": dice.choice(_ANNOTATIONS)},
                {"min_ready_s": 30},
            ],
        )

    def _budget(self):
        dice = self.dice
        counts = {"expected": dice.randint(1, 5), "desired_healthy": dice.randint(1, 4)}
        selector = (Requirement("app", "In", (dice.choice(APPS),)),)
        status = counts | {"allowed": dice.choice((0, 0, 1)), "min_available": 2}
        self._alter(facts.PodDisruptionBudget, lambda _: [status, status, {"selector": selector}])

    def _come_or_go(self):
        fact = self.dice.choice(self._known)
        gone = self.state.cluster.get(kind_of(fact), fact.key) and self.dice.random() < 0.4
        self.tell(Deleted(kind_of(fact), fact.key) if gone else Upserted(fact))

    def _rarer(self):
        dice = self.dice
        kind, alterations = dice.choice(
            [
                (facts.Namespace, [{"labels": {"frozen": "yes"}}, {"labels": {}}]),
                (facts.Namespace, [{"annotations": dice.choice(_ANNOTATIONS)}]),
                (facts.ResourceQuota, [{"room": {"pods": dice.randint(0, 2)}}]),
                (facts.Service, [{"selector": (Requirement("pod-template-hash", "Exists"),)}]),
                (facts.PersistentVolume, [{"zone_labels": {ZONE: dice.choice("123")}}]),
                (facts.PersistentVolumeClaim, [{"bound": dice.random() < 0.5}]),
                (MayStandIn, [{"aside": dice.choice(_ASIDES)}]),
            ]
        )
        self._alter(kind, lambda _: alterations)

    def _time(self):
        self.now += self.dice.choice((1, 7, 40, 130, 700))

    def _person(self):
        dice, book = self.dice, self.state.book
        pod = self._any(Pod)
        executor = ExecutorStatus(True, commands=COMMANDS[: dice.choice((1, 5, 5))])
        self.tell(
            dice.choice(
                [
                    *(Paused("someone"), Resumed("someone"), Resumed("someone"), executor),
                    *[Approved(tuple(sorted(book.proposals)), "someone")] * 2,
                    *(Vetoed("p", "someone", 100, (pod.uid,) if pod else ()), VetoLifted("p", "")),
                ]
            )
        )


assert datetime.fromtimestamp(NOW, UTC).strftime("%H:%M") == "08:00", "the windows go by this"
