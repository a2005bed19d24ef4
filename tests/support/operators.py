"""Pods of controllers that roost cannot read, and a small operator that makes them."""

import itertools
import threading
from contextlib import contextmanager

from tests.support.manifests import pod, resource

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


@contextmanager
def operator(cluster, controller, nodes, **options):
    """Defines the kind, and keeps a pod of `db` for each of the nodes on which they start.

    As a CloneSet it replaces a pod at once under a new name, and otherwise once the name is free.
    """
    kind, _, group = controller.partition(".")
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    schema = {"openAPIV3Schema": {"type": "object"}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec = {"group": group, "names": names, "scope": "Namespaced", "versions": [version]}
    definition = "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{group}"
    cluster.client.create(resource(*definition, spec=spec))
    uid = cluster.client.create(resource(f"{group}/v1", kind, "db", "default"))["metadata"]["uid"]
    serials, stopped = itertools.count(), threading.Event()

    def create(name, node=None):
        cluster.client.create(
            operated(controller, name, node, uid, labels={"app": "db"}, **options)
        )

    def lacking():
        present = [each["metadata"] for each in cluster.pods("db")]
        if controller == CLONE_SET:
            active = sum("deletionTimestamp" not in each for each in present)
            return [f"db-x{next(serials)}" for _ in nodes[active:]]
        return {f"db-{i}" for i in range(len(nodes))} - {each["name"] for each in present}

    def reconcile():
        while not stopped.wait(0.2):
            for name in lacking():
                create(name)

    for number, node in enumerate(nodes):
        create(f"db-{number}", node)
    cluster.wait_ready("db", len(nodes))
    thread = threading.Thread(target=reconcile)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
