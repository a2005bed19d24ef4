"""Seeded clusters, journalled by the real core and store in each mode that roost can be in."""

import random
import time

from msgspec.structs import replace

from roost.domain.commands import Evict
from roost.domain.durations import Rate
from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result, Upserted
from roost.domain.facts import Node
from roost.domain.orders import TURN_S, MoveOrder
from roost.domain.settings import Approval, Settings
from roost.journal.decisions import Approved, Ordered, veto_of
from roost.journal.entries import Configured, Paused
from roost.policy import model
from roost.scheduling.config import SchedulerConfig
from tests.dashboard.fleets import Clearing
from tests.support import manifests as m
from tests.support.obedient import COMMANDS
from tests.support.planning import policy_with

AWAY = ["a", "b", "c", "d"]
HOME = m.prefers(m.HOSTNAME, "home")
SPREADING = model.RemoveDuplicates(), model.RemovePodsViolatingTopologySpreadConstraint(soft=True)
MODES = {}
"""By name: how a scene gets into that mode, and a cause or an action that some pod must have."""


def generated(dice, namespaces=("shop", "pay")):
    """More pods prefer `home` than it has room for. Others are protected, bunched or content."""
    nodes = [m.node(name, 16, zone=f"z{n % 2}") for n, name in enumerate(AWAY)]
    objects = [*nodes, m.node("home", dice.randint(5, 8), zone="z2")]
    for number in range(dice.randint(5, 7)):
        name, namespace = f"app{number}", namespaces[number % len(namespaces)]
        hosts = dice.choices(AWAY, k=dice.randint(2 if number < 4 else 1, 3))
        kind = "StatefulSet" if number > 1 and dice.random() < 0.3 else "Deployment"
        options = {"namespace": namespace, "cpu": dice.choice(["500m", "1"])}
        if number < 4 or dice.random() < 0.3:
            options["affinity"] = HOME
        elif dice.random() < 0.5:
            options["topologySpreadConstraints"] = [m.spread(name, hard=False)]
        objects.append(m.running(name, hosts, kind, **options))
        if number > 3 and dice.random() < 0.4:
            objects.append(m.pdb(name, allowed=0, namespace=namespace))
    huge = m.running("huge", ["a"], cpu="9", affinity=HOME, namespace="shop")
    return [*objects, huge, m.pod("bare", dice.choice(AWAY), affinity=HOME, namespace="pay")]


class Scene(Clearing):
    status = ExecutorStatus(apply=True, commands=COMMANDS)

    def executor_status(self):
        return self.status

    async def begin(self, *rules, pods=True, **settings):
        rules += SPREADING * (self.dice.random() < 0.5)
        settings = Settings(**{"apply": True, "settle_s": 0} | settings)
        configured = Configured(policy_with(*rules), settings, SchedulerConfig())
        await self.store(self.core.configure(configured, self.now))
        await self.put(generated(self.dice) if pods is True else pods)

    async def act(self, action):
        await self.store(self.core.operate(action, self.now))

    async def obey_some(self, most):
        for _ in range(self.dice.randint(0, most)):
            if self.edge.inbox:
                self.edge._obey(self.edge.inbox.pop(0))
                self.edge._schedule()
                await self._flush()

    async def miss(self):
        move, *_ = self.state.book.open.values()
        back = replace(move.pod, uid=f"{move.pod.uid}-new")
        evicted = Outcome(move.move.id, Result.EVICTED, evicted_at=self.now)
        await self.send(evicted, Deleted("Pod", move.pod.uid), Upserted(back))

    @property
    def proposals(self):
        return sorted(self.state.book.proposals.values(), key=lambda each: each.place)


async def record(database, name, seed):
    """The cluster is named after both."""
    scene = await Scene.start(database, name=f"{name}-{seed}".replace("_", "-"))
    scene.dice = random.Random(f"{name} {seed}")
    await MODES[name][0](scene)
    return scene


def mode(shows):
    def register(enter):
        MODES[enter.__name__] = enter, shows
        return enter

    return register


@mode("moving")
async def applying(scene):
    await scene.begin()
    await scene.obey_some(2)


@mode("not-applying")
async def dry_run(scene):
    await scene.begin(apply=False, surge=scene.dice.random() < 0.5)


@mode("paused-at-hub")
async def paused_at_the_hub(scene):
    await scene.act(Paused("ann", "upgrade"))
    await scene.begin()


@mode("paused-in-cluster")
async def paused_in_the_cluster(scene):
    scene.status = replace(scene.status, paused="bob: incident")
    await scene.begin()


@mode("rate-spent")
async def spent_rate(scene):
    await scene.begin(rate=Rate(1, 3600))
    await scene.play()


@mode("in-flight")
async def in_flight_limits(scene):
    await scene.begin(**{scene.dice.choice(["max_in_flight", "max_per_namespace"]): 1})


@mode("backing-off")
async def back_off(scene):
    await scene.begin(max_in_flight=1)
    if scene.dice.random() < 0.5:
        await scene.miss()
    else:
        await scene.send(Outcome(next(iter(scene.state.book.open)), Result.REFUSED, "throttled"))


@mode("breaker")
async def breaker(scene):
    """Either the cluster's, or that of the one namespace."""
    namespaces = scene.dice.choice([["shop"], list("pqrstuv")])
    await scene.begin(pods=generated(scene.dice, namespaces), max_in_flight=1)
    for _ in range(3):
        await scene.miss()


@mode("brake")
async def brake(scene):
    await scene.begin(apply=False)
    nodes = [scene.state.cluster.of(Node)[name] for name in scene.dice.sample(AWAY, 2)]
    await scene.send(*(Upserted(replace(node, ready=False)) for node in nodes))


@mode("stale")
async def stale(scene):
    await scene.begin(max_in_flight=1)
    scene.now += 120
    await scene.report()


@mode("stale")
async def relisting(scene):
    await scene.begin(max_in_flight=1)
    await scene.store(scene.core.receive([], scene.now, lost="the bus lost messages"))


@mode("window-closed")
async def window(scene):
    hour = (time.gmtime(scene.now).tm_hour + 6) % 23
    await scene.begin(windows=(f"{hour:02}:00-{hour + 1:02}:00",))


@mode("old-executor")
async def old_executor(scene):
    scene.status = ExecutorStatus(apply=True)
    await scene.begin(surge=True, max_in_flight=1)
    await scene.put(m.running("lone", ["b"], affinity=HOME))
    await scene.order("c")


@mode("moving")
async def surge(scene):
    await scene.begin(surge=True)
    await scene.obey_some(3)


def _half_empty(dice):
    nodes = [m.node(name, 8) for name in AWAY]
    return nodes, [m.running(f"app{n}", dice.choices(AWAY, k=2), cpu="1") for n in range(5)]


@mode("moving")
async def draining(scene):
    await scene.begin(pods=_half_empty(scene.dice), max_in_flight=scene.dice.randint(1, 3))
    await scene.order(scene.dice.choice(scene.edge.pods).node)
    await scene.play(lambda command: isinstance(command, Evict))


@mode("not-applying")
async def consolidating_in_a_dry_run(scene):
    scene.status = replace(scene.status, steering=True)
    await scene.begin(model.Consolidate(), pods=_half_empty(scene.dice), apply=False, steer=True)


@mode("awaits-approval")
async def awaiting_approval(scene):
    await scene.begin(model.MakeRoom(), approval=Approval.MANUAL, max_in_flight=1)
    some = scene.dice.sample(scene.proposals, scene.dice.randint(0, 2))
    await scene.act(Approved(tuple(each.id for each in some), "ann", ""))


@mode("vetoed")
async def vetoed(scene):
    await scene.begin(approval=Approval.MANUAL)
    home = [each for each in scene.proposals if each.strategy.endswith("NodeAffinity")]
    await scene.act(veto_of(scene.dice.choice(home), "bob", 3600, "not now"))


@mode("rate-spent")
async def ordered(scene):
    """The first order spends the rate, and the second waits for it."""
    await scene.begin(pods=_half_empty(scene.dice), rate=Rate(1, 3600), approval=Approval.MANUAL)
    for name in ("app0-0", "app1-0"):
        pod = next(pod for pod in scene.edge.pods if pod.name == name)
        names = name, pod.namespace, pod.name, pod.uid, None, "cy"
        await scene.put(m.node(f"for-{name}", 64))
        await scene.act(Ordered(MoveOrder(*names, stay_s=3600, until=scene.now + TURN_S)))
        await scene.play()
