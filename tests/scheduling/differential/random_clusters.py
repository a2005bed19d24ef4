"""Random nodes, storage, owners and the pods that are there before the first placement."""

from roost.sandbox.manifests import present
from tests.scheduling.differential.dice import (
    APPS,
    DRIVERS,
    GPU,
    HUGEPAGES,
    IMAGES,
    MAX_NODES,
    NAMESPACES,
    NODE_LABELS,
    TAINT_KEYS,
    ZONES,
    node_term,
)
from tests.scheduling.differential.random_pods import CLAIMS, HOME, PRIORITIES, random_pod
from tests.support import manifests as m

_BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
_STORAGE = "storage.k8s.io/v1"


class RandomCluster:
    def __init__(self, dice, version):
        self._dice, self._version = dice, version
        self.node_names = [f"n{number:02}" for number in range(dice.randint(12, MAX_NODES))]
        self.owners = [
            m.replica_set("web", namespace=HOME),
            m.stateful_set("db", namespace=HOME),
            _replication_controller("cache"),
            m.job("queue", namespace=HOME),
        ]

    def manifests(self):
        dice = self._dice
        yield from (m.namespace(name, labels) for name, labels in NAMESPACES.items())
        for name, value in PRIORITIES.items():
            yield m.resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value)
        overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
        yield m.resource(
            "node.k8s.io/v1", "RuntimeClass", "sandboxed", handler="a", overhead=overhead
        )
        yield from self.owners
        for number, selector in enumerate([{"app": dice.choice(APPS)}, {"tier": "front"}, None]):
            spec = present(selector=selector, clusterIP="None")
            yield m.resource("v1", "Service", f"service-{number}", HOME, spec=spec)
        yield from self._storage()
        for name in self.node_names:
            yield self._node(name)
            yield from self._drivers(name)
        yield from (self._placed_pod(f"old-{number}") for number in range(dice.randint(15, 35)))

    def pod(self, name, node=None, **options):
        return random_pod(self._dice, name, self.owners, self._version, node, **options)

    def _placed_pod(self, name):
        dice = self._dice
        pod = self.pod(
            name,
            dice.pick(*self.node_names, "gone"),
            terminating=dice.odds(0.25),
            phase=dice.maybe(0.1, dice.pick("Succeeded", "Failed")),
        )
        if self._version >= (1, 33) and dice.odds(0.2):
            pod["status"]["containerStatuses"][0] |= {
                "resources": {"requests": {"cpu": dice.pick("10m", "700m")}},
                "allocatedResources": {"cpu": dice.pick("10m", "900m"), "memory": "1Gi"},
            }
            reason = dice.pick("Infeasible", "Deferred")
            pending = {"type": "PodResizePending", "status": "True", "reason": reason}
            pod["status"]["conditions"].append(pending)
        return pod

    def _node(self, name):
        dice = self._dice
        labels = {key: dice.choice(values) for key, values in NODE_LABELS.items() if dice.odds(0.9)}
        labels |= present(**{_BETA_ZONE: dice.maybe(0.15, dice.choice(ZONES))})
        effects = ("NoSchedule", "NoExecute", *["PreferNoSchedule"] * 4)
        extra = {
            "ephemeral-storage": dice.pick(None, "10Gi", "50Gi"),
            GPU: dice.pick(None, "1", "4"),
            HUGEPAGES: dice.pick(None, "1Gi"),
            f"attachable-volumes-csi-{DRIVERS[0]}": dice.maybe(0.3, "1"),
        }
        node = m.node(
            name,
            cpu=dice.pick("0", "2", "3920m", "8", "8", "16", "16", "32", "32", "48", "64"),
            memory=dice.pick("0", "4Gi", "7.5G", "16Gi", "16Gi", "32Gi", *["64Gi"] * 5),
            pods=dice.pick(3, *[110] * 7),
            labels=labels,
            taints=[
                m.taint(key, dice.pick(None, "yes"), dice.choice(effects))
                for key in TAINT_KEYS
                if dice.odds(0.2)
            ],
            resources=present(**extra),
        )
        node["spec"]["unschedulable"] = dice.odds(0.08)
        node["status"]["images"] = [
            {"names": [image], "sizeBytes": size * 2**20 + 7}
            for image, size in IMAGES.items()
            if dice.odds(0.5)
        ]
        if dice.odds(0.05):
            del node["metadata"]["labels"][m.HOSTNAME]
        return node

    def _drivers(self, node):
        dice = self._dice
        if dice.odds(0.8):
            drivers = [
                {"name": name, "nodeID": node, "allocatable": {"count": dice.randint(0, 4)}}
                for name in dice.some(DRIVERS, 2)
            ]
            migrated = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
            yield m.resource(
                _STORAGE, "CSINode", node, annotations=migrated, spec={"drivers": drivers}
            )
        if dice.odds(0.5):
            source = {"persistentVolumeName": dice.choice(CLAIMS)}
            spec = {"attacher": DRIVERS[0], "nodeName": node, "source": source}
            yield m.resource(_STORAGE, "VolumeAttachment", node, spec=spec)

    def _storage(self):
        for number, name in enumerate(CLAIMS):
            yield self._volume(name)
            access = "ReadWriteOncePod" if number == 0 else "ReadWriteOnce"
            yield m.claim(name, name, access=access, namespace=HOME)
        for name, mode in (("immediate", "Immediate"), ("waiting", "WaitForFirstConsumer")):
            yield m.resource(
                _STORAGE, "StorageClass", name, provisioner=DRIVERS[0], volumeBindingMode=mode
            )
            yield m.claim(name, storage_class=name, namespace=HOME)
        yield m.claim("lost", CLAIMS[1], namespace=HOME) | {"status": {"phase": "Lost"}}
        deleting = m.claim("deleting", CLAIMS[1], namespace=HOME)
        deleting["metadata"]["deletionTimestamp"] = m.LONG_AGO
        yield deleting

    def _volume(self, name):
        dice = self._dice
        volume = m.volume(name, name, driver=dice.pick(*DRIVERS, DRIVERS[0]), namespace=HOME)
        if dice.odds(0.35):
            terms = [node_term(dice), node_term(dice)]
            volume["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        if dice.odds(0.35):
            zones = "__".join(dice.some(ZONES, 2))
            volume["metadata"]["labels"] = {dice.pick(m.ZONE, _BETA_ZONE): zones}
        return volume


def _replication_controller(name):
    built = m.replica_set(name, namespace=HOME)
    built["spec"]["selector"] = built["spec"]["selector"]["matchLabels"]
    return built | {"apiVersion": "v1", "kind": "ReplicationController"}
