"""People who look after nodes: they order drains, cordon, and run `kubectl drain`."""

import msgspec
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.drains import DrainOrder
from roost.domain.selectors import equality_selector
from tests.simulation.api_server import merged
from tests.simulation.node_rules import order_of
from tests.simulation.scenario import Work

_RETRY_S = 5


class Admins:
    def __init__(self, world, api, scenario):
        self._world, self._api, self._scenario, self._dice = world, api, scenario, world.dice
        self.evicting = []
        """The UIDs of the pods that `kubectl drain` is still trying to evict."""
        self._retrying = False
        api.observers.append(self._observe)

    def schedule(self, within_s):
        world, work = self._world, self._scenario.work
        for _ in range(self._dice.choice((1, 1, 2)) if Work.DRAIN in work else 0):
            world.after(world.between(0, 0.7 * within_s), self._order)
        if Work.UNBLOCK in work:
            world.after(world.between(0, 0.7 * within_s), self._kubectl_drain)

    def cordon(self, name, on=True):
        self._api.put(replace(self._api.nodes[name], cordoned=on))

    def withdraw(self, name):
        """Mostly from the whole set, as Ctrl-C does."""
        if text := order_of(self._api.nodes[name]):
            whole = [node.name for node in self._api.nodes.values() if order_of(node) == text]
            for each in self._dice.choice((whole, whole, [name])):
                self._annotate(each, None)

    def _order(self):
        """It may take a node from an earlier order."""
        dice, nodes = self._dice, list(self._api.nodes)
        first = dice.choice((self._scenario.tenant.starts_on,) * 3 + (dice.choice(nodes),))
        names = sorted({first, *dice.sample(nodes, dice.choice((0, 1, 1, 2)))})
        only = equality_selector({"app": "tenant"}) if dice.random() < 0.2 else ()
        order = DrainOrder(
            self._world.unique("order"),
            len(names),
            pod_selector=only,
            surge=dice.random() < 0.3 * self._scenario.rules.surge,
            allow_downtime=dice.random() < 0.3,
        )
        text = "true" if dice.random() < 0.3 else msgspec.json.encode(order).decode()
        if dice.random() < 0.25:
            self.cordon(dice.choice(names))
        for name in names:
            self._world.after(dice.choice((0, 0, 2)) * dice.random(), self._annotate, name, text)

    def _annotate(self, name, text):
        node = self._api.nodes[name]
        self._api.put(replace(node, annotations=merged(node.annotations, {markers.DRAIN: text})))

    def _kubectl_drain(self):
        """It lists the pods once, and tries each until it has gone."""
        bound = [pod.node for pod in self._scenario.guarded.pods.values() if pod.node]
        self.cordon(name := self._dice.choice(bound or list(self._api.nodes)))
        self._world.note("kubectl drain", name)
        self.evicting = [pod.uid for pod in self._api.pods_on(name)]
        self._evict()

    def _observe(self, *_):
        """Time can jump only if it sits out the tries before which nothing has changed."""
        if self.evicting and not self._retrying:
            self._retrying = True
            self._world.after(_RETRY_S * self._dice.random(), self._evict)

    def _evict(self):
        pods, self._retrying = self._api.pods, False
        for uid in self.evicting:
            if uid in pods:
                self._api.evict(pods[uid], {}, lambda _: None)
        self.evicting = [uid for uid in self.evicting if uid in pods and not pods[uid].terminating]
        if not self.evicting:
            self._world.tally["kubectl drain finished"] = 1
