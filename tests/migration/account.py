"""A ServiceAccount that may do what descheduler's may, and no more."""

import sys

from tests.support.manifests import resource

DESCHEDULER = (sys.executable, "-m", "roost.cli.descheduler")
USER = "system:serviceaccount:kube-system:descheduler"
_RBAC = "rbac.authorization.k8s.io"
_GRANTS = (
    ("get list watch", "", "nodes namespaces pods persistentvolumeclaims"),
    ("get list watch", "policy", "poddisruptionbudgets"),
    ("get list watch", "scheduling.k8s.io", "priorityclasses"),
    ("get list", "metrics.k8s.io", "nodes pods"),
    ("create", "", "pods/eviction"),
    ("create update", "events.k8s.io", "events"),
    ("create update", "coordination.k8s.io", "leases"),
)
_OWN_LEASE = {
    "apiGroups": ["coordination.k8s.io"],
    "resources": ["leases"],
    "resourceNames": ["descheduler"],
    "verbs": ["get", "patch", "delete"],
}


def descheduler_account(cluster, more_rules=()):
    """Grant the rights, and give the account's kubeconfig."""
    rules = [
        {"verbs": verbs.split(), "apiGroups": [group], "resources": resources.split()}
        for verbs, group, resources in _GRANTS
    ]
    role = resource(
        f"{_RBAC}/v1", "ClusterRole", "descheduler", rules=[*rules, _OWN_LEASE, *more_rules]
    )
    binding = resource(
        f"{_RBAC}/v1",
        "ClusterRoleBinding",
        "descheduler",
        roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": "descheduler"},
        subjects=[{"kind": "ServiceAccount", "name": "descheduler", "namespace": "kube-system"}],
    )
    for manifest in (role, binding):
        del manifest["metadata"]["uid"], manifest["metadata"]["creationTimestamp"]
        cluster.client.apply(manifest)
    return cluster.kubeconfig_for("descheduler", "kube-system")
