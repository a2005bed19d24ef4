"""Which KubeDescheduler is a cluster's own."""

from collections.abc import Iterable

from roost.domain.facts import Fact, KubeDescheduler

RESOURCE_NAME = "cluster"
OPERATOR_NAMESPACE = "openshift-kube-descheduler-operator"


def own_descheduler(facts: Iterable[Fact]) -> KubeDescheduler | None:
    """OpenShift reads only one name. A tenant's namesake must not displace the operator's."""
    resources = (fact for fact in facts if isinstance(fact, KubeDescheduler))
    named = (resource for resource in resources if resource.name == RESOURCE_NAME)
    return min(
        named, key=lambda each: (each.namespace != OPERATOR_NAMESPACE, each.key), default=None
    )
