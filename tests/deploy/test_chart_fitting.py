"""The values that fit a release to its cluster: identities, volumes and OpenShift's Prometheus."""

import pytest

from roost.domain.markers import OWN_POD_LABEL
from roost.sandbox.manifests import resource
from tests.deploy.chart import NAMESPACE, of_kind, pod_templates, render, restricted_namespace
from tests.deploy.test_chart import EDGE, HUB, STEERS, as_pod
from tests.support.waiting import wait_until

OPENSHIFT = "--api-versions=security.openshift.io/v1"
ROLE = {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/roost"}
VOLUME = {"name": "bundle", "configMap": {"name": "bundle"}}
MOUNT = {"name": "bundle", "mountPath": "/etc/bundle", "readOnly": True}
FITTED = STEERS | {
    "serviceAccount": {"annotations": ROLE},
    "podLabels": {"azure.workload.identity/use": "true", OWN_POD_LABEL[0]: "other"},
    "extraVolumes": [VOLUME],
    "extraVolumeMounts": [MOUNT],
    "openshift": {"queryPrometheus": True, "allowScraping": True},
}


@pytest.mark.parametrize("mode", [{}, EDGE, HUB], ids=["single", "edge", "hub"])
def test_every_pod_has_the_identity_and_the_volumes_and_binds_no_single_family(mode):
    objects = render(FITTED | mode)
    annotations = {
        each["metadata"]["name"]: each["metadata"].get("annotations", {})
        for each in of_kind(objects, "ServiceAccount")
    }
    hooks = {
        each["metadata"]["name"]: each["metadata"]["annotations"]["helm.sh/hook"]
        for each in of_kind(objects, "Job")
    }
    for name, template in pod_templates(objects).items():
        pod, (container,) = template["spec"], template["spec"]["containers"]
        account = annotations[pod["serviceAccountName"]]
        assert ROLE.items() <= account.items() and account.get("helm.sh/hook") == hooks.get(name)
        assert pod["automountServiceAccountToken"] == (mode is not HUB)
        assert VOLUME in pod["volumes"] and MOUNT in container["volumeMounts"]
        labels = template["metadata"]["labels"]
        assert labels["azure.workload.identity/use"] == "true" and OWN_POD_LABEL in labels.items()
        addresses = [each.partition("=")[2] for each in container["args"] if "listen=" in each]
        assert addresses == [f":{port['containerPort']}" for port in container.get("ports", ())]
    assert bool(of_kind(objects, "ClusterRoleBinding")) == (mode is not HUB)


@pytest.mark.parametrize(
    ("values", "flags", "bound"),
    [
        ({}, [OPENSHIFT], False),
        ({"policyFromCluster": True}, [], False),
        ({"policyFromCluster": True}, [OPENSHIFT], True),
        ({"policyFromCluster": True, "openshift": {"queryPrometheus": False}}, [OPENSHIFT], False),
        # `helm upgrade --reuse-values` gives a release none of the newer defaults.
        ({"policyFromCluster": True, "openshift": None, "serviceAccount": None}, [OPENSHIFT], True),
    ],
)
def test_openshifts_prometheus_may_be_queried_only_where_a_policy_could(values, flags, bound):
    bindings = of_kind(render(values, *flags), "ClusterRoleBinding", "RoleBinding")
    assert any(each["roleRef"]["name"] == "cluster-monitoring-view" for each in bindings) == bound
    assert "prometheus-k8s" not in str(bindings)


def test_the_api_server_accepts_it_all_and_grants_what_prometheus_checks(cluster):
    def may(account, **attributes):
        spec = {"user": f"system:serviceaccount:{account}", "resourceAttributes": attributes}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return cluster.client.request("POST", path, {"spec": spec})["status"]["allowed"]

    rule = {"apiGroups": ["monitoring.coreos.com"], "resources": ["prometheuses/api"]}
    view = resource("rbac.authorization.k8s.io/v1", "ClusterRole", "cluster-monitoring-view", None)
    cluster.add(restricted_namespace(), view | {"rules": [rule | {"verbs": ["get"]}]})
    objects = render(FITTED | EDGE) + render(FITTED | HUB)
    for each in objects + list(map(as_pod, pod_templates(objects).values())):
        trial = {} if "Role" in each["kind"] else {"dryRun": "All"}
        cluster.client.apply(each, fieldValidation="Strict", **trial)

    query = {"group": "monitoring.coreos.com", "resource": "prometheuses", "subresource": "api"}
    wait_until(lambda: may("roost:roost-watcher", verb="get", **query), "the binding")
    assert not may("roost:roost-executor", verb="get", **query)
    scraper, listing = "openshift-monitoring:prometheus-k8s", {"verb": "list", "resource": "pods"}
    wait_until(lambda: may(scraper, namespace=NAMESPACE, **listing), "the scraper's binding")
    assert not may(scraper, namespace="default", **listing)
