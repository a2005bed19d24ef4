"""The demo: a node goes down, comes back, and its pods come home. Then a single replica surges."""

import json
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from roost.domain.errors import RoostError
from roost.domain.markers import SURGE
from roost.runtime.terminal import counted, print_table, progress, say
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.install import require_installer
from roost.sandbox.kafka import Kafka
from roost.sandbox.manifests import HOSTNAME, deployment, node, prefers
from roost.sandbox.postgres import Postgres
from roost.sandbox.processes import Process, Supervisor, wait_until
from roost.sandbox.services import ROOST, is_ready, start_service
from roost.sandbox.watch import is_ready as pod_is_ready

_NODES = [f"worker-{number}" for number in range(1, 5)]
_HOME = _NODES[-1]
_APP, _REPLICAS = "web", 3
_SINGLE, _NEW_NODE = "api", "worker-5"
_ACTING = ["--apply", "--surge"]
_SETTLE = "--settle=3s"


def play(*, split: bool, keep: bool) -> None:
    """`split` runs each service as a process, on Kafka and Postgres."""
    require_installer()
    with ExitStack() as stack:
        say("Starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler.", "bold")
        plane = stack.enter_context(ControlPlane())
        _strand_pods(plane)
        services, storage, url = _start_roost(plane, stack, split)
        most_down = _bring_home(plane, services)

        evictions = len(plane.audit.evictions())

        def roost(*arguments: str) -> str:
            return plane.supervisor.run([*ROOST, *arguments, *storage])

        single_down = _surge(plane, services, roost)
        say()
        say("roost history", "bold")
        print(roost("history"), end="")
        _report(evictions, most_down, len(plane.audit.evictions()) - evictions, single_down)
        if keep:
            say()
            say(f"Dashboard: {url}")
            say(f"Try: roost explain default/{_APP} --kubeconfig {plane.kubeconfig}")
            say("Ctrl-C stops everything.")
            with suppress(KeyboardInterrupt):
                threading.Event().wait()


def _strand_pods(plane: ControlPlane) -> None:
    # Slow enough for each step to be seen.
    plane.kubelet.ready_seconds = 1
    plane.add(node(name, ready=name != _HOME) for name in _NODES)
    replicated = deployment(_APP, _REPLICAS, affinity=prefers(HOSTNAME, _HOME))
    # It opts out, so that the demo shows both ways of moving.
    replicated["metadata"]["annotations"] = {SURGE: "false"}
    plane.client.create(replicated)
    plane.wait_ready(_APP, _REPLICAS)
    _show(plane, f"Before: {_REPLICAS} replicas prefer {_HOME}, which was down when they started.")


def _start_roost(
    plane: ControlPlane, stack: ExitStack, split: bool
) -> tuple[list[Process], list[str], str]:
    """Gives the processes, the options that name their database, and the dashboard's URL."""
    say()
    cluster = [f"--kubeconfig={plane.kubeconfig}"]
    if split:
        say("Starting Kafka, Postgres, a watcher, a rebalancer, an executor and the API.", "bold")
        kafka = f"--kafka={stack.enter_context(Kafka()).bootstrap}"
        storage = [f"--database={stack.enter_context(Postgres()).create_database()}"]
        plane.supervisor.run([*ROOST, "db", "upgrade", *storage])
        commands = [
            ["watcher", kafka, *cluster],
            ["executor", kafka, *cluster, *_ACTING],
            ["rebalancer", kafka, *storage, *_ACTING, _SETTLE],
            ["api", *storage],
        ]
    else:
        say(f"Starting roost run {' '.join(_ACTING)} {_SETTLE}.", "bold")
        storage = [f"--data-dir={plane.folder / 'roost'}"]
        commands = [["run", *cluster, *storage, *_ACTING, _SETTLE]]
    supervisor = stack.enter_context(Supervisor())
    started = [start_service(supervisor, *arguments) for arguments in commands]
    services = [process for process, _ in started]
    _wait(lambda: all(is_ready(url) for _, url in started), "roost to start", services)
    return services, storage, started[-1][1]


def _bring_home(plane: ControlPlane, services: list[Process]) -> int:
    """Gives the most replicas that were down at once."""
    say()
    say(f"During: {_HOME} returns. Kubernetes alone would leave the pods where they are.", "bold")
    say(f'  {_APP} is annotated {SURGE}: "false", so its pods are evicted first, one at a time')
    with plane.referee() as referee:
        plane.node_up(_HOME)
        for home in range(1, _REPLICAS + 1):
            _wait(lambda n=home: len(plane.audit.evictions()) >= n, "an eviction", services)
            evicted = plane.audit.evictions()[home - 1].pod
            say(f"  evicted {evicted}; waiting until its replacement is Ready")
            _wait(lambda n=home: plane.placement(_APP).count(_HOME) >= n, "a landing", services)
            say(f"  Ready replicas are now on {', '.join(plane.placement(_APP))}")
        most_down = referee.most_down(_APP)
    _show(plane, "After:")
    return most_down


def _surge(plane: ControlPlane, services: list[Process], roost: Callable[..., str]) -> int:
    """Gives the most replicas that were down at once."""
    plane.client.create(deployment(_SINGLE, 1, affinity=prefers(HOSTNAME, _NEW_NODE)))
    plane.wait_ready(_SINGLE, 1)
    [pod] = (each["metadata"]["name"] for each in plane.pods(_SINGLE))
    say()
    say(f"Next: {_SINGLE} has a single replica, and {_NEW_NODE}, which it prefers, joins.", "bold")
    say("  an eviction would be an outage, so roost starts the replacement first")
    with plane.referee() as referee:
        plane.add(node(_NEW_NODE))
        _wait(lambda: _all_landed(roost("history", "-o", "json")), "the surge", services)
        most_down = referee.most_down(_SINGLE)
    steps = json.loads(roost("why", f"default/{pod}", "-o", "json"))["story"]["steps"]
    for step in steps:
        if step["step"] not in ("command", "outcome"):
            say(f"  {step['step']}: {step['detail']}")
    return most_down


def _wait(check: Callable[..., object], what: str, services: list[Process]) -> None:
    def done() -> object:
        for service in services:
            service.ensure_running()
        return check()

    with progress(f"Waiting for {what}"):
        wait_until(done, what, timeout=180)


def _show(plane: ControlPlane, title: str) -> None:
    pods = [pod for pod in plane.pods(_APP) if pod_is_ready(pod)]
    say()
    say(title, "bold")
    print_table(
        ["node", "pods"],
        (
            (name, " ".join(p["metadata"]["name"] for p in pods if p["spec"]["nodeName"] == name))
            for name in _NODES
        ),
    )


def _all_landed(history: str) -> bool:
    return sum(move["state"] == "landed" for move in json.loads(history)["moves"]) > _REPLICAS


def _report(evictions: int, most_down: int, single_evictions: int, single_down: int) -> None:
    summary = (
        f"{counted(evictions, 'eviction')} in the API server's audit log, "
        f"and at most {counted(most_down, 'replica')} down at once."
    )
    single = f"{counted(single_evictions, 'eviction')}, and {'a' if single_down else 'no'} gap."
    if (evictions, most_down, single_evictions, single_down) != (_REPLICAS, 1, 1, 0):
        raise RoostError(f"the demo went wrong: {_APP} had {summary} {_SINGLE} had {single}")
    say()
    say(f"All {_REPLICAS} replicas of {_APP} are home: {summary}", "bold green")
    say(f"The single replica of {_SINGLE} is home: {single}", "bold green")
