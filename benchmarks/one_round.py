"""`python -m benchmarks.one_round NODES CASE WAY`: what a live round costs, as JSON."""

import gc
import json
import signal
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.astray import CASES, ZONE_RETURNS, Astray, Case, Way
from benchmarks.lab import CHART_POLICY
from benchmarks.measure import Figures
from benchmarks.synthetic import POOLS
from roost.domain.events import ExecutorStatus
from roost.journal.entries import Entry, Round
from roost.journal.evolve import evolve
from roost.journal.state import State
from roost.planning.decide import decide
from roost.planning.search.memory import Memory
from roost.runtime.policy_files import load_policy, load_scheduler_config
from tests.support.planning import NOW, state_of
from tests.support.policies import policy_of

LONGEST_CPU_S = 60
"""A command would expire before such a round had ended."""
_MOST_ALLOCATED = {
    "name": "NodeResourcesFit",
    "args": {"scoringStrategy": {"type": "MostAllocated"}},
}
_PACKING = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [{"schedulerName": "default-scheduler", "pluginConfig": [_MOST_ALLOCATED]}],
}


def live_state(nodes: int, case: Case, way: Way) -> State:
    """As a rebalancer with `--apply` and the default limits holds it after the first list."""
    policy = policy_of(case.plugins) if case.plugins else load_policy(str(CHART_POLICY), None)
    scheduler = None
    if case.packing:
        with TemporaryDirectory() as folder:
            (file := Path(folder, "scheduler.json")).write_text(json.dumps(_PACKING))
            scheduler = load_scheduler_config(file)
    state = state_of(policy=policy, scheduler=scheduler, apply=True)
    for fact in Astray(nodes, case=case, way=way).facts():
        state.cluster.put(fact)
    evolve(state, Entry(NOW, ExecutorStatus(apply=True)))
    return state


def two_rounds(state: State) -> Figures:
    """The first, and the next one, in which its moves are open and its memory is filled."""
    memory = Memory()
    first, cpu_s = _timed_round(state, NOW, memory)
    if first is None:
        return {"cpu_s": cpu_s, "cut_off": 1}
    evolve(state, Entry(NOW, first))
    found = {"moves": len(state.book.open), "held": len(state.book.held)}
    return {"cpu_s": cpu_s, "next_cpu_s": _timed_round(state, NOW + 1, memory)[1]} | found


def _timed_round(state: State, now: float, memory: Memory) -> tuple[Round | None, float]:
    signal.signal(signal.SIGPROF, _give_up)
    signal.setitimer(signal.ITIMER_PROF, LONGEST_CPU_S)
    started = time.process_time()
    try:
        return decide(state, now, memory=memory).round, time.process_time() - started
    except TimeoutError:
        return None, LONGEST_CPU_S
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _give_up(*_: object) -> None:
    raise TimeoutError


def main(
    nodes: Annotated[int, typer.Argument(min=POOLS)],
    case: Annotated[str, typer.Argument(help=f"Of {', '.join(CASES)}.")] = ZONE_RETURNS,
    way: Annotated[Way, typer.Argument()] = Way.FREE,
) -> None:
    """Print the CPU seconds of a round. One that takes a minute is cut off."""
    if case not in CASES:
        raise typer.BadParameter(f"no case {case!r}; choose from {', '.join(CASES)}")
    gc.set_threshold(50_000)  # As roost's own entry point does.
    print(json.dumps(two_rounds(live_state(nodes, CASES[case], way))))


if __name__ == "__main__":
    typer.run(main)
