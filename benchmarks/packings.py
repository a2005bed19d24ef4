"""Judges a packing by arithmetic alone, with none of roost's code."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from benchmarks.measure import expect
from benchmarks.openb_trace import PENDING, Amounts, Scene, row_of

_STEPS = 40


def fewest_nodes(nodes: Amounts, pods: Amounts) -> int:
    """No packing has fewer: at any price for each resource, its nodes are worth all the pods.

    The best prices give the bound of the linear relaxation. This tries a grid of them.
    """
    bound, whole = 0, nodes.sum(axis=0).clip(min=1)
    for cpu, memory in product(range(_STEPS + 1), repeat=2):
        if (gpus := _STEPS - cpu - memory) >= 0:
            prices = np.array([cpu, memory, gpus, 0]) * (2**50 // whole)
            worth = np.sort(nodes @ prices)[::-1].cumsum()
            bound = max(bound, int(np.searchsorted(worth, pods.sum(axis=0) @ prices)) + 1)
    return bound


def after(scene: Scene, landings: Iterable[tuple[str, str]]) -> Scene:
    """Puts each pod on its node in turn, where it must fit."""
    seats, free = scene.seats.copy(), scene.nodes.copy()
    np.subtract.at(free, seats[seats != PENDING], scene.pods[seats != PENDING])
    for pod, node in landings:
        row, to = row_of(pod), row_of(node)
        if seats[row] != PENDING:
            free[seats[row]] += scene.pods[row]
        seats[row] = to
        free[to] -= scene.pods[row]
        expect(f"{pod} fits on {node}", bool((free[to] >= 0).all()), True)
    return scene._replace(seats=seats)


def nodes_in_use(scene: Scene) -> set[int]:
    return set(scene.seats.tolist()) - {PENDING}
