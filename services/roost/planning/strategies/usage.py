"""How much of each node is in use: by requests, by the metrics API or by a Prometheus query."""

from collections.abc import Iterable

import numpy as np

from roost.domain.controllers import is_tied
from roost.domain.facts import NodeUsage, PodUsage, QueryResult
from roost.domain.pods import Pod
from roost.domain.quantities import CPU, MEMORY, PODS, Resources
from roost.planning.strategies.base import Context
from roost.planning.strategies.domains import emptied, in_service
from roost.policy.model import METRIC_RESOURCE
from roost.scheduling.arrays import Ints, Mask

_WHOLE_NODE = 10_000
"""A query's 100%, fine enough to share out among a node's pods."""


def can_relocate(pod: Pod) -> bool:
    """Every node has pods that are tied to it, and naming them would only be noise."""
    return pod.active and not is_tied(pod)


class Requests:
    """Arrays have one row for each resource and one column for each node."""

    sampled = False

    def __init__(self, context: Context, resources: Iterable[str]) -> None:
        self.cluster, self.resources = context.cluster, sorted(resources)
        self.nodes = context.cluster.nodes
        self.capacity = np.array([self._capacity(name) for name in self.resources])
        self.members: Mask = context.selected & in_service(self.nodes) & ~emptied(self.nodes)
        """The nodes that are balanced against each other."""
        self._requests: dict[str, tuple[int, ...]] = {}

    def used(self, without: Pod | None = None) -> Ints:
        """`without` is a pod that has been taken out of the cluster since any sample."""
        used = np.array([self.nodes.requested(name) for name in self.resources])
        for pod in self.cluster.terminating.values():
            if (row := self.nodes.row(pod.node)) is not None:
                used[:, row] -= self._requested(pod)
        return used

    def amounts(self, pod: Pod) -> tuple[int, ...]:
        return self._requested(pod)

    def movable_on(self, row: int) -> list[Pod]:
        """In no order."""
        return list(filter(can_relocate, self.cluster.residents(self.nodes.names[row])))

    def share(self, percentages: Iterable[float]) -> Ints:
        """These percentages of each node's capacity, rounded down."""
        exact = np.array(list(percentages), np.float64)[:, None] * self.capacity / 100
        return np.minimum(exact + 1e-6, 2.0**62).astype(np.int64)

    def _requested(self, pod: Pod) -> tuple[int, ...]:
        shape = pod.shape
        if shape.key not in self._requests:
            amounts = (
                1 if name == PODS else shape.requests.get(name, 0) for name in self.resources
            )
            self._requests[shape.key] = tuple(amounts)
        return self._requests[shape.key]

    def _capacity(self, resource: str) -> Ints:
        capacity = self.nodes.allocatable(resource).copy()
        for row in self.nodes.where("no allocatable", lambda n: not n.allocatable).nonzero()[0]:
            capacity[row] = self.nodes.facts[row].capacity.get(resource, 0)
        return capacity


class Sampled(Requests):
    """Samples stand in for the requests of some resources. A node without one is left out."""

    sampled = True

    def __init__(
        self, context: Context, resources: Iterable[str], samples: dict[str, Resources]
    ) -> None:
        super().__init__(context, resources)
        by_row = [samples.get(name) for name in self.nodes.names]
        self.members = self.members & np.array([each is not None for each in by_row], np.bool_)
        self._measured = {
            index: [each.get(name, 0) if each else 0 for each in by_row]
            for index, name in enumerate(self.resources)
            if name in (CPU, MEMORY, METRIC_RESOURCE)
        }
        self._samples = np.array(list(self._measured.values()), np.int64)

    def used(self, without: Pod | None = None) -> Ints:
        used = super().used()
        if self._measured:
            used[list(self._measured)] = self._samples
        if without is not None and (row := self.nodes.row(without.node)) is not None:
            amounts = self.amounts(without)
            for index in self._measured:
                used[index, row] -= amounts[index]
        return used


class Metrics(Sampled):
    def __init__(self, context: Context, resources: Iterable[str]) -> None:
        samples = {name: each.usage for name, each in context.cluster.of(NodeUsage).items()}
        super().__init__(context, resources, samples)

    def amounts(self, pod: Pod) -> tuple[int, ...]:
        amounts, sample = list(self._requested(pod)), self._sample_of(pod)
        for index in self._measured if sample else ():
            amounts[index] = sample.get(self.resources[index], 0)
        return tuple(amounts)

    def movable_on(self, row: int) -> list[Pod]:
        return [pod for pod in super().movable_on(row) if self._sample_of(pod)]

    def _sample_of(self, pod: Pod) -> Resources:
        sample = self.cluster.of(PodUsage).get(f"{pod.namespace}/{pod.name}")
        return sample.usage if sample else {}


class Query(Sampled):
    """A query says nothing about pods, so each gets an equal share of its node's figure."""

    def __init__(self, context: Context, query: str) -> None:
        result = context.cluster.of(QueryResult).get(query)
        self._loads = {
            name: percent * _WHOLE_NODE // 100
            for name, percent in (result.percent.items() if result else ())
        }
        samples = {name: {METRIC_RESOURCE: load} for name, load in self._loads.items()}
        super().__init__(context, [METRIC_RESOURCE], samples)
        self._pods = self.nodes.requested(PODS).copy()

    def amounts(self, pod: Pod) -> tuple[int, ...]:
        row = self.nodes.row(pod.node)
        if row is None:
            return (0,)
        return (self._loads.get(self.nodes.names[row], 0) // max(int(self._pods[row]), 1),)

    def movable_on(self, row: int) -> list[Pod]:
        # The newest pod may have brought the load with it, and would be chased from node to node.
        return sorted(super().movable_on(row), key=lambda pod: (pod.created, pod.name, pod.uid))[
            :-1
        ]

    def _capacity(self, resource: str) -> Ints:
        return self.nodes.zeros() + _WHOLE_NODE
