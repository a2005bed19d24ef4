"""Random pods, which between them use everything that the scheduler reads."""

from roost.sandbox.manifests import present
from tests.scheduling.differential.dice import (
    APPS,
    GPU,
    HUGEPAGES,
    IMAGES,
    NAMESPACES,
    NODE_LABELS,
    TAINT_KEYS,
    TOPOLOGIES,
    node_preference,
    node_term,
)
from tests.support.manifests import HOSTNAME, PREFERRED, REQUIRED, mounts, pod, requires

PRIORITIES = {"low": -5, "high": 100}
CLAIMS = [f"data-{number}" for number in range(10)]
"""These exist in the first namespace only."""
ODD_CLAIMS = ("missing", "immediate", "lost", "deleting")
HOME = next(iter(NAMESPACES))
_TIERS = ("front", "back")


def random_pod(dice, name, owners, version, node=None, **options):
    owner = dice.maybe(0.45, dice.choice(owners))
    namespace = HOME if owner or dice.odds(0.5) else dice.choice(list(NAMESPACES))
    labels = {"app": dice.choice(APPS), "tier": dice.choice(_TIERS)}
    spec = {
        "containers": [_container(dice, f"app-{n}") for n in range(dice.pick(1, 1, 2))],
        "initContainers": [
            _init_container(dice, f"init-{n}") for n in range(dice.pick(0, 0, 1, 3))
        ],
        "tolerations": dice.maybe(0.6, dice.several(_toleration, 3)),
        "nodeSelector": dice.maybe(0.06, {"pool": dice.choice(NODE_LABELS["pool"])}),
        "affinity": _affinity(dice, version),
        "topologySpreadConstraints": dice.maybe(0.25, _spread_constraints(dice)),
        "priorityClassName": dice.maybe(0.3, dice.choice(list(PRIORITIES))),
        "volumes": _volumes(dice, namespace, version, placed=node is not None),
    }
    if node is None and dice.odds(0.2):
        spec |= _bound_by_spread_alone(dice)
    if dice.odds(0.12):
        spec["runtimeClassName"] = "sandboxed"
    if version >= (1, 34) and dice.odds(0.12):
        whole = dice.pick({"cpu": "3"}, {"memory": "5Gi"}, {"cpu": "2900m", "memory": "4.5Gi"})
        spec["resources"] = {"requests": whole}
        for container in spec["containers"] + spec["initContainers"]:
            container["resources"].pop("limits", None)
            container["resources"]["requests"].pop(GPU, None)
            container["resources"]["requests"].pop(HUGEPAGES, None)
    _drop_repeated_ports(spec)
    if owner:
        labels |= owner["spec"]["template"]["metadata"]["labels"]
    return pod(name, node, owner, namespace=namespace, labels=labels, **spec, **options)


def _bound_by_spread_alone(dice):
    """A spread's policies show only where it counts many pods and little else narrows the nodes."""
    not_in_pool = requires("pool", dice.choice(NODE_LABELS["pool"]), operator="NotIn")
    broad = dice.pick({}, *({"matchLabels": {"tier": tier}} for tier in _TIERS))
    constraints = [each | {"labelSelector": broad} for each in _spread_constraints(dice)]
    for constraint in constraints:
        constraint.pop("matchLabelKeys", None)
    cleared = dict.fromkeys(("tolerations", "nodeSelector", "volumes"))
    return cleared | {"affinity": not_in_pool, "topologySpreadConstraints": constraints}


def _container(dice, name):
    requests = present(
        cpu=dice.pick(None, "0", "50m", "0.1", "333m", "500m", "1500u"),
        memory=dice.pick(None, "0", "100m", "64Mi", "300M", "0.7Gi", "5e8"),
    )
    limits = {}
    if dice.odds(0.15):
        requests = {}
    elif dice.odds(0.1):
        requests["ephemeral-storage"] = dice.pick("1Gi", "6Gi")
    elif dice.odds(0.06):
        limits = {GPU: "1"}
    elif dice.odds(0.02):
        limits = {HUGEPAGES: "256Mi", "memory": "1Gi"}
    port = present(
        containerPort=80,
        hostPort=dice.pick(8080, 8080, 9090),
        protocol=dice.pick(None, None, "UDP"),
        hostIP=dice.pick(None, "10.0.0.1", "10.0.0.2"),
    )
    return present(
        name=name,
        image=dice.pick(*IMAGES, "reg.example:5000/mid", "small", "absent:1"),
        resources=present(requests=requests, limits=limits or None),
        ports=dice.maybe(0.15, [port]),
    )


def _init_container(dice, name):
    return _container(dice, name) | present(restartPolicy=dice.maybe(0.5, "Always"))


def _drop_repeated_ports(spec):
    with_ports = [c for c in spec["initContainers"] + spec["containers"] if "ports" in c]
    for container in with_ports[1:]:
        del container["ports"]


def _toleration(dice):
    if dice.odds(0.1):
        return {"operator": "Exists"}
    key = dice.pick(*TAINT_KEYS, "node.kubernetes.io/unschedulable")
    value = dice.pick(None, "yes", "no")
    effect = dice.pick(None, None, "NoSchedule", "PreferNoSchedule", "NoExecute")
    return present(key=key, operator="Equal" if value else "Exists", value=value, effect=effect)


def _affinity(dice, version):
    def inter_pod(required_odds):
        def term(dice):
            return _pod_term(dice, version)

        def weighted(dice):
            return {"weight": dice.pick(1, 29, 71, 100), "podAffinityTerm": term(dice)}

        return _rules(
            dice.maybe(required_odds, dice.several(term, 2)),
            dice.maybe(0.2, dice.several(weighted, 2)),
        )

    apart = inter_pod(0.07)
    for term in apart.get(REQUIRED, ()):
        # Or a few such pods would close the whole cluster to all that follow.
        term["topologyKey"] = HOSTNAME if dice.odds(0.85) else term["topologyKey"]
    return {
        "nodeAffinity": _rules(
            dice.maybe(0.15, {"nodeSelectorTerms": dice.several(node_term, 3)}),
            dice.maybe(0.4, dice.several(node_preference, 3)),
        ),
        "podAffinity": inter_pod(0.1),
        "podAntiAffinity": apart,
    }


def _rules(required, preferred):
    return present(**{REQUIRED: required, PREFERRED: preferred})


def _pod_selector(dice):
    operator = dice.pick("In", "In", "NotIn")
    expression = {"key": "app", "operator": operator, "values": dice.some(APPS, 2)}
    by_app = {"matchLabels": {"app": dice.choice(APPS)}}
    return dice.pick(None, {}, *[{"matchExpressions": [expression]}] * 2, *[by_app] * 6)


def _pod_term(dice, version):
    not_a = {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["a"]}]}
    term = present(
        topologyKey=dice.choice(TOPOLOGIES),
        labelSelector=_pod_selector(dice),
        namespaces=dice.maybe(0.2, dice.some(NAMESPACES, 2)),
        namespaceSelector=dice.maybe(0.4, dice.pick({}, {"matchLabels": {"team": "a"}}, not_a)),
    )
    if "labelSelector" in term and version >= (1, 31) and dice.odds(0.2):
        term[dice.pick("matchLabelKeys", "mismatchLabelKeys")] = ["tier"]
    return term


def _spread_constraints(dice):
    constraints = []
    for key in dice.some(TOPOLOGIES, 2):
        hard, selector = dice.odds(0.4), _pod_selector(dice)
        constraint = present(
            topologyKey=key,
            maxSkew=dice.pick(1, 2, 2, 4),
            whenUnsatisfiable="DoNotSchedule" if hard else "ScheduleAnyway",
            labelSelector=selector,
            minDomains=dice.maybe(0.4 * hard, dice.pick(2, 5, 20)),
            nodeAffinityPolicy=dice.pick(None, "Honor", "Ignore"),
            nodeTaintsPolicy=dice.pick(None, "Honor", "Ignore"),
            matchLabelKeys=dice.maybe(0.2 * (selector is not None), ["tier", "absent"]),
        )
        constraints.append(constraint)
    return constraints


def _volumes(dice, namespace, version, placed):
    volumes = []
    if namespace == HOME and dice.odds(0.4 if placed else 0.25):
        volumes += [mounts(name) for name in dice.some(CLAIMS, 2)]
    if namespace == HOME and dice.odds(0.1 if placed else 0.03):
        volumes.append(mounts("waiting" if placed else dice.choice(ODD_CLAIMS)))
    if dice.odds(0.2):
        volumes.append({"name": "inline", **_inline_disk(dice, version)})
    return volumes


def _inline_disk(dice, version):
    monitors = dice.some(("10.0.0.1:6789", "10.0.0.2:6789"), 2)
    disks = {
        "iscsi": {"targetPortal": "10.0.0.1:3260", "iqn": "iqn.2001-04.com.example:a", "lun": 0},
        "rbd": {"monitors": monitors, "image": "a"},
    }
    if version >= (1, 31):
        disks |= {
            "awsElasticBlockStore": {"volumeID": dice.pick("vol-1", "vol-2")},
            "gcePersistentDisk": {"pdName": "a"},
        }
    kind = dice.choice(list(disks))
    return {kind: disks[kind] | {"readOnly": dice.odds(0.4)}}
