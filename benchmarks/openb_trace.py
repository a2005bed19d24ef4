"""Alibaba's openb trace, or a generated one like it, as a cluster at half load.

The trace names no owners, so each pod is a workload of its own. A share of a GPU takes a whole one.
"""

import csv
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roost.domain.errors import InputError
from roost.sandbox.manifests import Json, present
from tests.support import manifests as m

Amounts = NDArray[np.int64]
"""A row for each node or pod: millicpu, MiB, GPUs and pods."""

NODE_FILE, POD_FILE = "openb_node_list_all_node.csv", "openb_pod_list_default.csv"
PENDING = -1
_LOAD = 0.5
_GPU = "nvidia.com/gpu"
_MOST_PODS = 110
_MACHINES = {
    (96, 384, 8): 40,
    (112, 512, 2): 25,
    (64, 256, 0): 10,
    (32, 256, 0): 10,
    (32, 128, 4): 5,
    (16, 128, 2): 10,
}
"""Cores, GiB and GPUs, and how common each is."""


class Trace(NamedTuple):
    nodes: Amounts
    pods: Amounts


class Scene(NamedTuple):
    nodes: Amounts
    pods: Amounts
    seats: Amounts
    """The node of each pod, or `PENDING`."""

    def without_pending(self) -> "Scene":
        placed = self.seats != PENDING
        return Scene(self.nodes, self.pods[placed], self.seats[placed])

    def manifests(self) -> Iterator[Json]:
        for row, (millicpu, mib, gpus, pods) in enumerate(self.nodes.tolist()):
            devices = {_GPU: str(gpus)} if gpus else None
            yield m.node(f"node-{row:04}", f"{millicpu}m", f"{mib}Mi", pods, resources=devices)
        for row, (millicpu, mib, gpus, _) in enumerate(self.pods.tolist()):
            spec, seat = m.pod_spec(f"{millicpu}m", f"{mib}Mi"), self.seats[row]
            spec["containers"][0]["resources"]["requests"] |= present(**{_GPU: gpus or None})
            yield (owner := m.replica_set(f"task-{row:04}", **spec))
            yield m.pod(f"pod-{row:04}", None if seat == PENDING else f"node-{seat:04}", owner)


def row_of(name: str) -> int:
    return int(name.rpartition("-")[2])


def read(folder: Path) -> Trace:
    return Trace(
        _columns(folder / NODE_FILE, "gpu", _MOST_PODS), _columns(folder / POD_FILE, "num_gpu", 1)
    )


def generate(nodes: int, seed: int) -> Trace:
    """Most pods take one GPU and a few cores, and one in 150 most of a large machine."""
    chance = random.Random(seed)

    def pod() -> tuple[int, int, int, int]:
        if chance.random() < 1 / 150:
            millicpu, gpus = chance.choice((64_000, 80_000)), 8
        else:
            millicpu = chance.choice((3, 3, 4, 6, 8, 10, 11, 12, 12, 16, 24)) * 1000
            millicpu, gpus = millicpu + chance.choice((0, 150, 400)), int(chance.random() < 0.85)
        return millicpu, millicpu * chance.choice((2, 4, 4)), gpus, 1

    machines = chance.choices(list(_MACHINES), list(_MACHINES.values()), k=nodes)
    return Trace(
        np.array([(cores * 1000, gib << 10, gpus, _MOST_PODS) for cores, gib, gpus in machines]),
        np.array([pod() for _ in range(6 * nodes)]),
    )


def at_half_load(trace: Trace, seed: int, *, gpus: bool) -> Scene:
    """Pods arrive in a random order until half of the scarcest resource is asked for."""
    counted = np.array([1, 1, gpus, 1])
    order = random.Random(seed).sample(range(len(trace.pods)), len(trace.pods))
    nodes, pods = trace.nodes * counted, trace.pods[order] * counted
    pods = pods[(pods.cumsum(axis=0) <= _LOAD * nodes.sum(axis=0)).all(axis=1)]
    return Scene(nodes, pods, _schedule(nodes, pods, random.Random(seed)))


def _schedule(nodes: Amounts, pods: Amounts, chance: random.Random) -> Amounts:
    """By the default scheduler's two scores of cpu and memory: least allocated, and balanced."""
    used, seats = np.zeros_like(nodes), np.full(len(pods), PENDING)
    for row, pod in enumerate(pods):
        if (fits := (used + pod <= nodes).all(axis=1)).any():
            cpu, memory = ((used + pod)[:, :2] / nodes[:, :2]).T
            least = ((1 - cpu) * 100 // 1 + (1 - memory) * 100 // 1) // 2
            score = np.where(fits, least + (1 - abs(cpu - memory) / 2) * 100 // 1, -1)
            seats[row] = chance.choice((score == score.max()).nonzero()[0].tolist())
            used[seats[row]] += pod
    return seats


def _columns(file: Path, gpus: str, pods: int) -> Amounts:
    names = "cpu_milli", "memory_mib", gpus
    try:
        with file.open(newline="") as lines:
            return np.array([[*(int(r[n]) for n in names), pods] for r in csv.DictReader(lines)])
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{file} is not a file of the openb trace: {error!r}") from None
