"""What must not be left undone at rest. Each rule asks only for a move that is plainly possible."""

from roost.domain import markers
from roost.policy import model
from tests.simulation.node_rules import marks_of, order_of
from tests.simulation.world import require


def check_progress(simulation):
    api, scenario = simulation.api, simulation.scenario
    singles = [pod for pod in api.pods.values() if _is_plain(pod, api)]
    if scenario.has(model.MakeRoom):
        victims = [pod for pod in singles if not api.budgets_of(api.workload_of(pod))]
        for pod in api.pods.values():
            if pod.active and not pod.node:
                _check_unseatable(pod, victims, simulation)
    if scenario.has(model.UnblockDrains) and scenario.rules.surge:
        for pod in singles:
            blocks = pod.uid in simulation.admins.evicting and api.nodes[pod.node].cordoned
            could_go = blocks and _has_another_home(pod, simulation)
            require(not could_go, "drains unblocked", f"kubectl loops on {pod.name} for ever")


def _is_plain(pod, api):
    """A single replica that can surge, and that neither has a wish nor is part of one."""
    workload, shape = api.workload_of(pod), pod.shape
    wishless = workload.starts_on and not shape.preferred_nodes
    return (
        wishless
        and workload.replicas == 1
        and pod.serving
        and markers.HOLD not in shape.annotations
    )


def _is_open(node):
    return not (node.cordoned or node.taints or marks_of(node) or order_of(node))


def _has_another_home(pod, simulation):
    """The scheduler might take one that is to be drained, which roost does not risk."""
    homes = [node for node in simulation.nodes.fits(pod) if node.name != pod.node]
    return any(map(_is_open, homes)) and not any(map(order_of, homes))


def _check_unseatable(pod, victims, simulation):
    for victim in victims:
        if (victim.shape.priority or 0) <= (pod.shape.priority or 0):
            freed = any(map(_is_open, simulation.nodes.fits(pod, without=[victim])))
            seatable = freed and _has_another_home(victim, simulation)
            require(not seatable, "seated", f"{pod.name} would fit if {victim.name} moved")
