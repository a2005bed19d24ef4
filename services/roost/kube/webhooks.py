"""Registering the steering webhook with the API server, and probing that it is called."""

from base64 import b64encode

from roost.domain.errors import UnavailableError
from roost.domain.markers import OWN_POD_LABEL, PROBE_LABEL, STEERING_GATE, UNSTEERED_NAMESPACE
from roost.kube.client import KubeClient
from roost.kube.decode import PODS
from roost.kube.stored import Json, Stored, version_of

WEBHOOK = "roost-steering"
TLS_SECRET = "roost-steering-tls"
_STEERABLE = (
    "!has(object.spec.nodeName) && (has(object.metadata.ownerReferences) || request.dryRun)"
)


def stored_configuration(client: KubeClient) -> Stored:
    kind = "MutatingWebhookConfiguration"
    return Stored(client, "admissionregistration.k8s.io/v1", kind, None, WEBHOOK)


class Registration:
    def __init__(self, client: KubeClient, namespace: str) -> None:
        self._stored = stored_configuration(client)
        self._namespace = namespace

    async def register(self, url: str, bundle: bytes) -> None:
        target = {"url": url, "caBundle": b64encode(bundle).decode()}
        found = await self._stored.read()
        if _targets(found) != [target]:
            await self._write(found, [webhook_entry(target, self._namespace)])

    async def trust(self, bundle: bytes) -> None:
        """Set the caBundle of a webhook that something else has registered."""
        found, encoded = await self._stored.read(), b64encode(bundle).decode()
        if found is None:
            raise UnavailableError(
                f"{self._stored.title} does not exist; enable steering in the Helm chart, or give "
                "--steer-url"
            )
        if stale := [target for target in _targets(found) if target.get("caBundle") != encoded]:
            for target in stale:
                target["caBundle"] = encoded
            await self._write(found, found["webhooks"])

    async def withdraw(self, url: str) -> None:
        """Unless another executor has registered itself since."""
        found = await self._stored.read()
        if [target.get("url") for target in _targets(found)] == [url]:
            await self._stored.delete(version_of(found))

    async def _write(self, found: Json | None, webhooks: list[Json]) -> None:
        if await self._stored.swap(version_of(found), {"webhooks": webhooks}) is None:
            raise UnavailableError(f"{self._stored.title} changed while it was being written")


def _targets(found: Json | None) -> list[Json]:
    return [webhook["clientConfig"] for webhook in (found or {}).get("webhooks", ())]


def webhook_entry(client_config: Json, own_namespace: str) -> Json:
    def excluding(key: str, value: str) -> Json:
        return {"matchExpressions": [{"key": key, "operator": "NotIn", "values": [value]}]}

    # The probe is sent to roost's own namespace, so that one cannot be left out.
    spared = excluding("kubernetes.io/metadata.name", UNSTEERED_NAMESPACE)
    return {
        "name": "steering.roost.dev",
        "clientConfig": client_config,
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["pods"],
                "operations": ["CREATE"],
            }
        ],
        "namespaceSelector": {} if own_namespace == UNSTEERED_NAMESPACE else spared,
        "objectSelector": excluding(*OWN_POD_LABEL),
        "matchConditions": [{"name": "steerable", "expression": _STEERABLE}],
        "failurePolicy": "Ignore",
        "timeoutSeconds": 2,
        "sideEffects": "NoneOnDryRun",
        "admissionReviewVersions": ["v1"],
    }


async def probe(client: KubeClient, namespace: str) -> None:
    """Create a pod in a dry run, and raise `UnavailableError` unless it comes back gated."""
    response = await client.request(
        "POST",
        PODS.path_to(namespace),
        query={"dryRun": "All"},
        body=_PROBE,
        timeout_s=5,
    )
    pod = response.require(f"create the dry-run probe pod in {namespace}").json()
    if {"name": STEERING_GATE} not in pod["spec"].get("schedulingGates", ()):
        raise UnavailableError(
            "the API server does not reach the steering webhook; check its address, and any "
            "firewall or NetworkPolicy on the way"
        )


# It is never stored or run, but must get past quotas and the restricted Pod Security Standard.
_PROBE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"generateName": "roost-probe-", "labels": {PROBE_LABEL: "true"}},
    "spec": {
        "automountServiceAccountToken": False,
        "containers": [
            {
                "name": "probe",
                "image": "roost-probe:never-pulled",
                "resources": {"limits": {"cpu": "10m", "memory": "16Mi"}},
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["ALL"]},
                    "runAsNonRoot": True,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
            }
        ],
    },
}
