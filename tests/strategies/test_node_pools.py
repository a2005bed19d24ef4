"""What `explain` says about Karpenter when no node meets a preference."""

import pytest

from roost.domain.facts import NodePool
from roost.domain.pods import PodShape
from roost.domain.selectors import NodeTerm, Taint, Toleration
from roost.explain.node_pools import supply_advice
from roost.policy.label_selectors import parse_selector
from tests.support.planning import state_of

FAMILY, CPUS = "karpenter.ibm.sh/instance-family", "karpenter.ibm.sh/instance-cpu"
POOLS = [
    NodePool("general", parse_selector(f"{FAMILY} in (bx2,cx2),{CPUS}<17")),
    NodePool("gpu", parse_selector(f"{FAMILY}=gx3,team=ml"), (Taint("gpu", "NoSchedule"),)),
]


def advice(wanted, pools=POOLS, **shape):
    term = NodeTerm(parse_selector(wanted))
    return supply_advice(state_of(pools).cluster, PodShape("default", **shape), term)


def test_there_is_no_advice_without_node_pools():
    assert advice("team=ml", pools=[]) is None


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        (f"{FAMILY}=bx2", "NodePool general could supply it, if the provider offers"),
        ("topology.kubernetes.io/zone=z", "general could supply it"),
        ("karpenter.sh/nodepool=general", "general could supply it. "),
        ("karpenter.sh/nodepool=old", "general allows only karpenter.sh/nodepool=general"),
        (f"{CPUS}>15", "general could supply it"),
        (f"{CPUS}>16", f"general allows only {CPUS} Lt 17"),
        (f"{FAMILY} notin (bx2,cx2)", f"general allows only {FAMILY} In bx2,cx2"),
        ("disk=ssd", "disk is a custom label that none declares, so Karpenter fails with"),
        ("node-role.kubernetes.io/infra", "is a custom label"),
        (f"disk!=ssd,{FAMILY}=cx2", "general could supply it"),
        ("team=ml", "general does not declare the custom label team; gpu has the taint gpu:"),
        ("kubernetes.io/hostname=worker-4", "cannot make a node of a given name"),
    ],
)
def test_the_advice_tells_well_known_labels_from_custom_ones(wanted, words):
    assert words in advice(wanted)


def test_the_pods_tolerations_and_required_affinity_count():
    assert "gpu could supply it" in advice("team=ml", tolerations=(Toleration("gpu", "Exists"),))
    required = (NodeTerm(parse_selector(f"{FAMILY}=cx2")),)
    assert "required node affinity" in advice(f"{FAMILY}=bx2", required_nodes=required)
