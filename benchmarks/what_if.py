"""What a what-if costs once the cluster has been read.

python -m benchmarks.what_if 5000
"""

import gc
import time
from collections.abc import Iterable
from typing import Annotated

import typer

from benchmarks.production_like import generate
from benchmarks.synthetic import POOLS, Synthetic, Variant, fact_of
from roost.domain.facts import REQUIRED_KINDS, Fact
from roost.domain.selectors import ZONE
from roost.journal.state import State
from roost.runtime.terminal import print_table
from roost.whatif.question import Question
from roost.whatif.what_if import WhatIf


def state_of(facts: Iterable[Fact]) -> State:
    state = State()
    state.cluster.listed |= REQUIRED_KINDS
    for fact in facts:
        state.cluster.put(fact)
    return state


def rows_of(name: str, state: State) -> list[tuple[object, ...]]:
    node, rows = state.cluster.nodes.facts[0], []
    for loss, question in {
        "a node": Question(nodes=(node.name,)),
        "a zone": Question(labels=((ZONE, node.labels[ZONE]),)),
    }.items():
        started = time.process_time()
        answer = WhatIf(state, time.time(), question).answer()
        spent = f"{time.process_time() - started:.2f}"
        missing = sum(each.count for each in answer.missing_nodes or ())
        counts = len(state.cluster.pods), len(answer.moves), len(answer.stranded), missing
        rows.append((name, loss, *counts, spent))
    return rows


def main(nodes: Annotated[int, typer.Argument(min=10 * POOLS)] = 5000) -> None:
    gc.set_threshold(50_000)  # As the command has it.
    rows = rows_of("synthetic", state_of(Synthetic(nodes, Variant.CONSTRAINED).facts()))
    for load in 0.5, 0.75:
        rows += rows_of(f"mixed at {load:.0%}", state_of(map(fact_of, generate(nodes, load=load))))
    print_table(
        ["cluster", "loses", "pods", "replaced", "stranded", "missing nodes", "cpu s"], rows
    )


if __name__ == "__main__":
    typer.run(main)
