"""A bound pod carries its node's zone and region. A replacement lacks them until it is placed."""

import pytest

from roost.scheduling.config import SchedulerConfig
from roost.scheduling.scheduler import Scheduler
from tests.support.manifests import ZONE, avoids, node, pod, requires, resource, running, spread
from tests.support.planning import facts_of, state_of

NODES = [node(name, labels={ZONE: name}) for name in "abc"]
SERVICE = resource("v1", "Service", "near", "default", spec={"selector": {ZONE: "a"}})
HERMIT = pod("hermit", "c", affinity=avoids({ZONE: "a"}))


def placed(labelled, around=(), **options):
    pods = running("web", list("abb"), **options)[2:]
    for each in pods if labelled else ():
        zone = each["spec"]["nodeName"]
        each["metadata"]["labels"] |= {ZONE: zone, "topology.kubernetes.io/region": "r"}
    cluster = state_of(NODES, pods, around).cluster
    cluster.listed = {"Node", "Pod"}
    placement = Scheduler(cluster, SchedulerConfig()).place(facts_of(pods)[0].shape)
    return placement.fits.tolist(), placement.total.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"around": SERVICE},
        {"around": HERMIT},
        {"topologySpreadConstraints": [spread("web", hard=False, matchLabelKeys=[ZONE])]},
        {"affinity": requires(ZONE, "a", "b", "c"), "around": HERMIT},
    ],
    ids=["default spread", "a Service", "anti-affinity", "matchLabelKeys", "several zones"],
)
def test_they_change_no_placement(options):
    assert placed(True, **options) == placed(False, **options)


@pytest.mark.parametrize("pin", [{"nodeSelector": {ZONE: "a"}}, {"affinity": requires(ZONE, "a")}])
def test_a_pod_that_is_pinned_to_the_zone_keeps_the_label(pin):
    [pinned] = facts_of(pod("web", "a", labels={ZONE: "a"}, **pin))
    assert pinned.shape.unbound.labels == {ZONE: "a"}
