"""Pods of controllers that roost cannot read."""

from tests.support.manifests import pod

CNPG = "Cluster.postgresql.cnpg.io"
STRIMZI = "StrimziPodSet.core.strimzi.io"
CLONE_SET = "CloneSet.apps.kruise.io"
ADVANCED_SET = "StatefulSet.apps.kruise.io"
UNHEARD_OF = "Flock.example.com"


def operated(controller, name, node=None, uid="db-uid", **options):
    """A pod of the object `db`, whose kind is `KIND.GROUP`."""
    kind, _, group = controller.partition(".")
    built = pod(name, node, **options)
    reference = {"apiVersion": f"{group}/v1", "kind": kind, "name": "db", "uid": uid}
    built["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return built
