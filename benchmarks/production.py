"""After an upheaval of a production-like cluster, does either tool move what ought to move?"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import urllib3

from benchmarks.census import Census, Faults, Name, workload_of
from benchmarks.lab import PATIENCE_S, PLACEMENT_POLICY, Lab
from benchmarks.measure import Figures, expect, named
from benchmarks.production_like import generate
from benchmarks.upheavals import UPHEAVALS, Estate
from roost.runtime.terminal import note
from roost.sandbox.manifests import Json
from roost.sandbox.processes import LOOPBACK, Process, free_port, wait_until
from roost.sandbox.services import is_ready, start_service
from roost.sandbox.watch import Change, Watch

NODES = 30
_DESCHEDULER_INTERVAL_S = 5
_QUIET_S = 4 * _DESCHEDULER_INTERVAL_S
_LONGEST_S = 150


class Tool(NamedTuple):
    process: Process
    held: Callable[[], list[Json]] | None = None


def run(lab: Lab) -> Figures:
    figures = Figures()
    for upheaval in UPHEAVALS:
        figures |= named(f"{upheaval}_roost", play(lab, upheaval, start_roost))
        if lab.descheduler:
            figures |= named(f"{upheaval}_descheduler", play(lab, upheaval, start_descheduler))
    return figures


def start_roost(lab: Lab, estate: Estate, options: Sequence[str] = (), steer: bool = True) -> Tool:
    where = f"--kubeconfig={estate.kubeconfig}", f"--data-dir={estate.folder / 'data'}"
    how = f"--policy={lab.policy}", "--apply", "--settle=0", "--rate=1000/m"
    steering = ("--steer", f"--steer-url=https://{LOOPBACK}:{free_port()}") * steer
    process, url = start_service(estate.supervisor, "run", *where, *how, *steering, *options)
    wait_until(lambda: process.ensure_running() or is_ready(url), "roost", PATIENCE_S)

    def held() -> list[Json]:
        page = urllib3.request("GET", f"{url}/api/v1/clusters/default/held?limit=1000").json()
        expect("a second page of held pods", page["next"], None)
        return page["held"]

    return Tool(process, held)


def start_descheduler(lab: Lab, estate: Estate, policy: Path = PLACEMENT_POLICY) -> Tool:
    interval = f"--descheduling-interval={_DESCHEDULER_INTERVAL_S}s"
    command = lab.descheduler_command(estate, interval, policy=policy)
    return Tool(estate.supervisor.start("descheduler", command))


def play(
    lab: Lab, upheaval: str, start: Callable[[Lab, Estate], Tool], nodes: int = NODES
) -> Figures:
    """The tool starts once the upheaval is over, so that every eviction answers one census."""
    with Estate(generate(nodes, lab.seed)) as estate:
        UPHEAVALS[upheaval](estate)
        estate.settle(all_placed=True)
        before = estate.census()
        expect(f"{upheaval} misplaces pods", any(w.can for w in before.workloads.values()), True)
        estate.kubelet.ready_seconds = estate.kubelet.delete_seconds = 1
        workloads: dict[Name, Name] = {}

        def note_pod(change: Change) -> None:
            if pod := change.item:
                workloads[pod["metadata"]["namespace"], pod["metadata"]["name"]] = workload_of(pod)

        with estate.referee() as referee, Watch(estate.client, "Pod", note_pod):
            tool = start(lab, estate)
            timing = run_to_rest(estate, tool.process)
            held = tool.held() if tool.held else None
            tool.process.stop()
            estate.settle(all_placed=False)
        after = estate.census()
        evicted = [(each.namespace, each.pod) for each in estate.audit.evictions()]
    figures = judge_moves(before, after, [(workloads[pod], pod[1]) for pod in evicted])
    figures |= timing | {"most_down": referee.most_down()}
    if held is None:
        return figures
    holds, complaints = judge_holds(after, held)
    for complaint in complaints:
        note(f"{upheaval}: {complaint}")
    return figures | holds


def judge_moves(before: Census, after: Census, evicted: list[tuple[Name, str]]) -> Figures:
    """A move counts if it took an eviction and left its workload needing one move fewer."""
    evictions = Counter(workload for workload, _ in evicted)
    needed, left = Counter[str](), Counter[str]()
    moved = 0
    for name, was in before.workloads.items():
        now = after.workloads.get(name, was)
        pending = len(was.pods) - len(now.pods)
        moved += max(min(evictions[name], len(was.can), was.should - now.should - pending), 0)
        needed.update(was.can)
        left.update(now.can)
    originals = {(name, pod) for name, pod in evicted if pod in before.workloads[name].pods}
    return {
        "pods": sum(len(workload.pods) for workload in before.workloads.values()),
        "should_move": sum(workload.should for workload in before.workloads.values()),
        "can_move": needed.total(),
        "moved": moved,
        "moved_share": moved / needed.total(),
        "evictions": len(evicted),
        "needless": len(evicted) - moved,
        "evicted_twice": len(evicted) - len(originals),
        "protected_evicted": sum(bool(before.workloads[name].protections) for name, _ in evicted),
    } | {f"left_{fault}": left[fault] for fault in Faults._fields}


def judge_holds(census: Census, held: list[Json]) -> tuple[Figures, list[str]]:
    """Each move that a workload still needs wants one of its pods listed, and truly."""
    listed = {(hold["namespace"], hold["pod"]) for hold in held}
    untrue = [h for h in held if not census.is_true(h["namespace"], h["pod"], h["reason"])]
    complaints = [
        f"untrue: {h['namespace']}/{h['pod']} is held as {h['reason']}: {h['detail']}"
        for h in untrue
    ]
    unlisted = 0
    for (namespace, app), workload in census.workloads.items():
        missing = workload.should - sum((namespace, pod) in listed for pod in workload.pods)
        if missing > 0:
            unlisted += missing
            why = ", ".join(sorted({*workload.can, *workload.protections})) or "no room"
            complaints.append(f"unlisted: {missing} of {namespace}/{app} ({why})")
    misplaced = sum(workload.should for workload in census.workloads.values())
    figures = {"misplaced": misplaced, "unlisted": unlisted, "held": len(held)}
    return figures | {"untrue": len(untrue)}, complaints


def run_to_rest(estate: Estate, tool: Process) -> Figures:
    started = last = time.time()
    while (now := time.time()) - last < _QUIET_S and now - started < _LONGEST_S:
        time.sleep(1)
        tool.ensure_running()
        last = max((each.time.timestamp() for each in estate.audit.evictions()), default=started)
    return {"at_rest": int(now - last >= _QUIET_S), "last_eviction_s": last - started}
