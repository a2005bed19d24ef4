"""A real cluster in which one tenant has made odd objects, and another has pods to move."""

import json
from collections import Counter
from unittest import mock

import urllib3

from tests.support import manifests as m
from tests.support import oddities
from tests.support.waiting import wait_until

HOME = m.prefers(m.HOSTNAME, "home")
MANY = [f"host-{number}.rack.region.example.com" for number in range(24_000)]
_LONGEST_REQUEST = 3 * 10**6
"""The server hangs up on more."""
NAMED = {("Pod", "vast"), ("Pod", "choosy"), ("Service", "keys")}
"""Those of `stage` that are set aside."""


class Tenant:
    """Has the rights of a namespace's user in `odd`, and sends JSON as it is."""

    def __init__(self, cluster):
        self._cluster = cluster
        rule = {"apiGroups": ["", "apps", "batch", "policy"], "verbs": ["create", "delete"]}
        rule["resources"] = [cluster.client.resource(kind).plural for kind in oddities.KINDS]
        rbac, home = "rbac.authorization.k8s.io", oddities.NAMESPACE
        cluster.add(
            m.resource(f"{rbac}/v1", "Role", "tenant", home, rules=[rule]),
            m.resource(
                f"{rbac}/v1",
                "RoleBinding",
                "tenant",
                home,
                roleRef={"apiGroup": rbac, "kind": "Role", "name": "tenant"},
                subjects=[{"kind": "ServiceAccount", "name": "tenant", "namespace": home}],
            ),
        )
        [user] = json.loads(cluster.kubeconfig_for("tenant", home).read_text())["users"]
        headers = {"Authorization": f"Bearer {user['user']['token']}"}
        self._pool = urllib3.connection_from_url(
            cluster.url,
            ca_certs=str(cluster.ca_file),
            headers=headers | {"Content-Type": "application/json"},
            retries=False,
        )
        self.accepted = Counter()

    def create(self, manifest, dry_run=False):
        """Whether the API server takes it."""
        path = self._cluster.client.path(manifest["kind"], None, oddities.NAMESPACE)
        path += "?dryRun=All" * dry_run
        if len(body := oddities.as_json(manifest)) > _LONGEST_REQUEST:
            return False
        # The server warns of each odd entry in a header of its own.
        with mock.patch("http.client._MAXHEADERS", 10**6):
            answer = self._pool.urlopen("POST", path, body=body, timeout=120)
        self.accepted[manifest["kind"]] += answer.status == 201 and not dry_run
        return answer.status == 201

    def create_odd(self, seed, count, most=24_000):
        """Every other one is a pod."""
        for number in range(count):
            kind = "Pod" if number % 2 else oddities.KINDS[number // 2 % len(oddities.KINDS)]
            name = f"odd-{seed}-{number}"
            # Refusing thousands of entries takes the server minutes, so it is asked about two.
            if self.create(oddities.odd(name, kind, name, most=2), dry_run=True):
                self.create(oddities.odd(name, kind, name, most))


def stage(cluster):
    """`web` belongs on `home`, where the executor will read some of the odd objects afresh."""
    cluster.add(
        m.node("away", zone="z2"),
        m.node("home", zone="z2"),
        # Some odd requests stop the real scheduler for every pod that may go to their node.
        m.node("spare", zone="z1", pods=1000, taints=[m.taint("key", "value")]),
        m.namespace(oddities.NAMESPACE),
        m.running("web", ["away"] * 2, affinity=HOME),
    )
    tenant, odd = Tenant(cluster), {"namespace": oddities.NAMESPACE}
    deep = m.pod("deep", "home", **odd)
    fields = {"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    deep["metadata"]["managedFields"] = [fields | {"fieldsV1": oddities.DEEP}]
    nested = oddities.plain("Deployment", "deep")
    nested["spec"]["template"]["metadata"]["managedFields"][0]["fieldsV1"] = oddities.DEEP
    keys = m.service("keys", {f"k{number}": "v" for number in range(22_000)})
    keys["metadata"]["namespace"] = oddities.NAMESPACE
    wait_until(lambda: tenant.create(m.pod("plain", "spare", **odd)), "the tenant's rights")
    for manifest in (
        m.pod("vast", memory="1e1002", nodeSelector={"no": "where"}, **odd),
        m.pod("choosy", "home", affinity=m.requires(m.HOSTNAME, "home", *MANY), **odd),
        *(keys, deep, nested),
    ):
        assert tenant.create(manifest), manifest["metadata"]["name"]
    return tenant


def dump(cluster, folder):
    """As the API server lists them, untrimmed."""
    folder.mkdir()
    for kind in ("Node", "Namespace", *oddities.KINDS):
        listed = cluster.client.open("GET", cluster.client.path(kind))
        (folder / f"{kind}.json").write_bytes(listed.data)
    return folder


def moves_of_web(plan):
    return [(move["pod"], move["to"]) for move in plan["moves"] if move["namespace"] == "default"]


def set_aside(plan):
    return {(each["kind"], each["name"]) for each in plan["set_aside"]}
