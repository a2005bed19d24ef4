"""Consolidate and MakeRoom on the openb trace at half load: planned, and then round by round."""

import gc
import json
import time
from itertools import product

from benchmarks import openb_trace
from benchmarks.lab import Lab
from benchmarks.measure import Figures, expect, named, run_measured
from benchmarks.openb_trace import PENDING, Scene, row_of
from benchmarks.packings import after, fewest_nodes, nodes_in_use
from roost.planning.aftermath import UNDO_WINDOW_S
from roost.sandbox.manifests import Json
from roost.sandbox.processes import Supervisor
from roost.sandbox.services import ROOST
from tests.support.obedient import Obedient
from tests.support.policies import document, policy_of

CONSOLIDATE: Json = {"Consolidate": {"spare": 0}}
MAKE_ROOM: Json = {"MakeRoom": {}}
_GENERATED_NODES = 0.3
"""Of the full size: 1,500 of 5,000."""
_IN_FLIGHT = 100
"""More than the default, which makes the rounds fewer and none cheaper."""
_LIVE_S = 600


def run(lab: Lab) -> Figures:
    if lab.openb:
        trace = openb_trace.read(lab.openb)
    else:
        trace = openb_trace.generate(round(lab.nodes * _GENERATED_NODES), lab.seed)
    figures = Figures()
    for gpus, steer in product((False, True), (True, False)):
        scene = openb_trace.at_half_load(trace, lab.seed, gpus=gpus)
        case = f"{'gpus' if gpus else 'plain'}_{'steered' if steer else 'unsteered'}"
        figures |= named(case, consolidate(scene.without_pending(), steer=steer))
        figures |= named(f"{case}_room", make_room(scene, steer=steer))
    return figures


def consolidate(scene: Scene, *, steer: bool) -> Figures:
    planned, cost = _plan(scene, CONSOLIDATE, steer)
    moves = [(move["pod"], move["to"]) for move in planned["moves"]]
    left, bound = nodes_in_use(after(scene, moves)), fewest_nodes(scene.nodes, scene.pods)
    expect("emptied nodes with a pod", left & set(map(row_of, planned["emptied"])), set())
    expect("moves", len(moves), len(dict(moves)))
    hub = _Timed(scene, CONSOLIDATE, steer)
    live = {"live_nodes": len(nodes_in_use(hub.outcome())), **hub.figures()}
    # For an hour roost leaves alone the nodes that have taken pods.
    later = {
        "nodes": len(nodes_in_use(hub.run(UNDO_WINDOW_S).outcome())),
        "moves": len(hub.evicted),
    }
    return {
        "pods": len(scene.pods),
        "nodes_before": len(nodes_in_use(scene)),
        "bound": bound,
        "nodes": len(left),
        "moves": len(moves),
        **cost,
        **live,
        **named("an_hour_later", later),
    }


def make_room(scene: Scene, *, steer: bool) -> Figures:
    planned, cost = _plan(scene, MAKE_ROOM, steer)
    moves = [(move["pod"], move["to"]) for move in planned["moves"]]
    seats = [(seat["pod"], seat["node"]) for seat in planned["seated"]]
    expect("moves", len(moves), len(dict(moves)))
    hub = _Timed(scene, MAKE_ROOM, steer)
    pending, left, live = (
        int((each.seats == PENDING).sum())
        for each in (scene, after(scene, moves + seats), hub.outcome())
    )
    return {
        "pending": pending,
        "unseated": left,
        "moves": len(moves),
        "moves_each": len(moves) / max(pending - left, 1),
        **cost,
        "live_unseated": live,
        **hub.figures(),
    }


def _plan(scene: Scene, plugins: Json, steer: bool) -> tuple[Json, Figures]:
    with Supervisor() as supervisor:
        cluster, policy = supervisor.folder / "cluster.json", supervisor.folder / "policy.json"
        items = list(scene.manifests())
        cluster.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        policy.write_text(json.dumps(document(plugins)))
        options = [f"--filename={cluster}", f"--policy={policy}", *["--steer"] * steer]
        done = run_measured(supervisor, [*ROOST, "plan", "--output=json", *options])
    return json.loads(done.output), done.cost


class _Timed(Obedient):
    """Runs the hub on a cluster that does at once what it is told, and times each round."""

    def __init__(self, scene: Scene, plugins: Json, steer: bool) -> None:
        settings = {"steer": steer, "max_in_flight": _IN_FLIGHT}
        super().__init__(
            [*scene.manifests()], policy=policy_of(plugins), restarts=False, **settings
        )
        self._scene, self._cpu_s = scene, list[float]()
        gc.set_threshold(50_000)  # As roost's own entry point does.
        self.run(_LIVE_S)

    def decide(self):
        started = time.process_time()
        decision = super().decide()
        self._cpu_s.append(time.process_time() - started)
        return decision

    def outcome(self) -> Scene:
        """All pods are lifted first, since the order of their landings is not kept."""
        lifted = self._scene._replace(seats=self._scene.seats * 0 + PENDING)
        return after(lifted, [(pod.name, pod.node) for pod in self.pods if pod.node])

    def figures(self) -> Figures:
        return {
            "live_moves": len(self.evicted),
            "live_moved_twice": len(self.evicted) - len(set(self.evicted)),
            "live_undone": len(self.failures),
            "worst_round_cpu_s": max(self._cpu_s),
        }
