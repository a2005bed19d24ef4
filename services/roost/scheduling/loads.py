"""What the pods on each node take from it. Kept by name: a pod may outlive its node."""

from collections.abc import KeysView, Mapping

import numpy as np

from roost.domain.pods import Pod
from roost.domain.quantities import PODS
from roost.scheduling.arrays import Ints

SCORED = "scored:"
"""Prefix of the totals of `scored_requests`."""
LEGACY_EXTRA = "legacy:"
"""Prefix of the totals of what `legacy_scored_requests` adds to those; mostly negative."""
MOUNTS = "count:mounts"

_MAX_TOTAL = 2**62
_MOST_COLUMNS = 64


class Loads:
    def __init__(self) -> None:
        self._pods: dict[str, dict[str, Pod]] = {}
        self._totals: dict[str, dict[str, int]] = {}
        self._columns: dict[str, Ints] = {}
        self._rows: Mapping[str, int] = {}
        self._changed: set[str] = set()

    def add(self, node: str, pod: Pod) -> None:
        if node not in self._pods:
            self._pods[node], self._totals[node] = {}, {}
        self._pods[node][pod.uid] = pod
        self._book(node, pod, 1)

    def update(self, node: str, pod: Pod) -> None:
        """For a change that leaves what the pod takes from its node as it was."""
        self._pods[node][pod.uid] = pod

    def discard(self, node: str, pod: Pod) -> None:
        self._book(node, pod, -1)
        del self._pods[node][pod.uid]
        if not self._pods[node]:
            del self._pods[node], self._totals[node]
            return
        totals = self._totals[node]
        # A pod can name any resource, and a node's DaemonSets never leave.
        for resource in pod.shape.requests:
            if totals.get(resource) == 0:
                del totals[resource]

    def pods_on(self, node: str) -> Mapping[str, Pod]:
        return self._pods.get(node) or {}

    @property
    def node_names(self) -> KeysView[str]:
        return self._pods.keys()

    def column(self, total: str, rows: Mapping[str, int]) -> Ints:
        """A read-only view that later changes show through. `rows` is in row order."""
        if rows is not self._rows:
            self._renumber(rows)
        while self._changed:
            node = self._changed.pop()
            for name, column in self._columns.items():
                column[rows[node]] = self._total(node, name)
        # A pod can name any resource, so the column that was asked for longest ago gives way.
        found = self._columns.pop(total, None)
        if found is None:
            found = np.array([self._total(node, total) for node in rows], np.int64)
            if len(self._columns) >= _MOST_COLUMNS:
                del self._columns[next(iter(self._columns))]
        self._columns[total] = found
        view = found.view()
        view.flags.writeable = False
        return view

    def _renumber(self, rows: Mapping[str, int]) -> None:
        old_rows = np.array([self._rows.get(node, -1) for node in rows], np.int64)
        self._columns = {name: np.append(old, 0)[old_rows] for name, old in self._columns.items()}
        self._changed = {node for node in self._changed if node in rows}
        self._changed |= rows.keys() - self._rows.keys()
        self._rows = rows

    def _total(self, node: str, name: str) -> int:
        totals = self._totals.get(node)
        return max(-_MAX_TOTAL, min(totals.get(name, 0), _MAX_TOTAL)) if totals else 0

    def _book(self, node: str, pod: Pod, sign: int) -> None:
        if pod.finished:
            return
        shape, totals = pod.shape, self._totals[node]
        totals[PODS] = totals.get(PODS, 0) + sign
        for resource, amount in shape.requests.items():
            totals[resource] = totals.get(resource, 0) + sign * amount
        for resource, amount in shape.scored_requests.items():
            name = SCORED + resource
            totals[name] = totals.get(name, 0) + sign * amount
        if shape.legacy_scored_requests:
            for resource, amount in shape.legacy_scored_requests.items():
                name, extra = (
                    LEGACY_EXTRA + resource,
                    amount - shape.scored_requests.get(resource, 0),
                )
                totals[name] = totals.get(name, 0) + sign * extra
        if mounts := len(shape.claims) + len(shape.ephemeral_claims) + len(shape.inline_disks):
            totals[MOUNTS] = totals.get(MOUNTS, 0) + sign * mounts
        if node in self._rows:
            self._changed.add(node)
