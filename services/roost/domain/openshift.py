"""Which KubeDescheduler is a cluster's own."""

from collections.abc import Iterable

from roost.domain.facts import Fact, KubeDescheduler

RESOURCE_NAME = "cluster"


def own_descheduler(facts: Iterable[Fact]) -> KubeDescheduler | None:
    """OpenShift reads only one name. Should several namespaces have it, the first counts."""
    resources = (fact for fact in facts if isinstance(fact, KubeDescheduler))
    named = (resource for resource in resources if resource.name == RESOURCE_NAME)
    return min(named, key=lambda resource: resource.key, default=None)
