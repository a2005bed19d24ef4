"""Odd and large objects of every kind that a namespace's user can create, from a seed.

Each starts as a valid object that sets every field which roost reads. Then one or two places in it
are stretched. Only an API server can say which of the results are still valid.
"""

import json
import random
from copy import deepcopy

from roost.domain import markers
from tests.support import manifests as m

NAMESPACE = "odd"
DEEP = "DEEP"
"""Stands for 9,000 levels of JSON, which Python could not write."""

_QUANTITIES = ["1e1002", "1e-1002", "9e18", "8Ei", "1e30", "9" * 5000, "0." + "0" * 999 + "1", "1n"]
_TEXTS = ["", "\0", "\u2028\U0001f426", "{0}{name}%s", "<b>'\"\\", "a,b=(c)", "../..", "\x1b[2J\n"]
_INTEGERS = [0, 1, -1, 2**31 - 1, -(2**31), 2**53]
_SIZES = [40, 320, 1100, 6000, 24_000]
_MOST_BYTES = 1_400_000
_MOST_OBJECTS = 2000
"""In one list. The API server takes minutes over more."""
_FIXED = {"apiVersion", "kind", "namespace", "operator", "effect", "whenUnsatisfiable"}
_MARK = {
    "move": "m",
    "controller": {"kind": "ReplicaSet", "name": "gone", "uid": "u", "group": "apps"},
    "template_hash": "h",
    "until": 1,
}


def _selector():
    other = {"key": "tier", "operator": "NotIn", "values": ["db"]}
    return {"matchLabels": {"app": "odd"}, "matchExpressions": [other]}


def _term():
    return {
        "topologyKey": m.HOSTNAME,
        "labelSelector": _selector(),
        "namespaces": [NAMESPACE],
        "mismatchLabelKeys": ["team"],
    }


def _container(name):
    asked = {"cpu": "1m", "memory": "1Mi"}
    return {"name": name, "image": "image:1", "resources": {"requests": asked}}


def _spec():
    terms = {m.REQUIRED: [_term()], m.PREFERRED: [{"weight": 1, "podAffinityTerm": _term()}]}
    ported = _container("app") | {"ports": [{"containerPort": 9000, "hostPort": 9000}]}
    ported["resources"]["limits"] = {"example.com/thing": "0"}
    return {
        "containers": [ported, _container("plain")],
        "initContainers": [_container("init"), _container("side") | {"restartPolicy": "Always"}],
        "schedulerName": "default-scheduler",
        "terminationGracePeriodSeconds": 0,
        "nodeSelector": {m.ZONE: "z1"},
        "tolerations": [m.toleration("key", "value", "NoSchedule")],
        "affinity": m.affinities(m.requires(m.ZONE, "z1"), m.prefers(m.HOSTNAME, "spare"))
        | {"podAffinity": terms, "podAntiAffinity": deepcopy(terms)},
        "topologySpreadConstraints": [m.spread("odd", minDomains=1, matchLabelKeys=["team"])],
        "volumes": [m.mounts("data")],
    }


def _metadata():
    owner = {"apiVersion": "a.example.com/v1", "kind": "Odd", "name": "odd", "uid": "u"}
    notes = {markers.HOLD: "false", markers.WINDOW: "00:00-24:00", markers.DO_NOT_DISRUPT: "1s"}
    notes |= {markers.RELEASED: json.dumps(_MARK), "deployment.kubernetes.io/revision": "1"}
    return {
        "labels": {"app": "odd", "team": "a"},
        "annotations": notes | {"volume.beta.kubernetes.io/storage-class": "slow"},
        "ownerReferences": [owner | {"controller": True}],
    }


def _workload(selector=None, restart="Always", **spec):
    template = {"metadata": {"labels": {"app": "odd"}}, "spec": m.pod_spec(restartPolicy=restart)}
    template["metadata"]["managedFields"] = [{"fieldsType": "FieldsV1", "fieldsV1": {"f:a": {}}}]
    return {"selector": selector or _selector(), "template": template, **spec}


def _surging():
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}}


_KINDS = {
    "Pod": ("v1", _spec),
    "Service": ("v1", lambda: {"selector": {"app": "odd"}, "clusterIP": "None"}),
    "PodDisruptionBudget": ("policy/v1", lambda: {"selector": _selector(), "minAvailable": "0%"}),
    "Deployment": ("apps/v1", lambda: _workload(replicas=0, strategy=_surging())),
    "ReplicaSet": ("apps/v1", lambda: _workload(replicas=0, minReadySeconds=1)),
    "StatefulSet": ("apps/v1", lambda: _workload(replicas=0)),
    "DaemonSet": ("apps/v1", _workload),
    "ReplicationController": ("v1", lambda: _workload({"app": "odd"}, replicas=0)),
    "Job": ("batch/v1", lambda: _workload(None, "Never", manualSelector=True, parallelism=0)),
    "PersistentVolumeClaim": ("v1", lambda: m.claim("data", "pv")["spec"]),
    "ResourceQuota": (
        "v1",
        lambda: {
            "hard": {"count/things.example.com": "1", "memory": "1Gi"},
            "scopeSelector": {
                "matchExpressions": [
                    {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}
                ]
            },
        },
    ),
}
KINDS = list(_KINDS)


def plain(kind, name):
    api_version, spec = _KINDS[kind]
    metadata = {"name": name, "namespace": NAMESPACE, **_metadata()}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec()}


def odd(seed, kind, name, most=24_000):
    """`most` caps the entries that a stretch adds."""
    dice, built = random.Random(seed), plain(kind, name)
    if kind == "Pod" and dice.random() < 0.7:
        built["spec"]["nodeName"] = "spare"
    for holder, key in dice.sample(list(_places(built)), dice.choice((1, 1, 2))):
        holder[key] = _stretched(dice, key, holder[key], most)
    return built


def as_json(manifest):
    deep = '{"f:a":' * 9000 + "{}" + "}" * 9000
    return json.dumps(manifest).replace(f'"{DEEP}"', deep).encode()


def _places(value, depth=0):
    for key in value if isinstance(value, dict) else range(len(value)):
        child = value[key]
        # So many replicas would be a flood, and no longer one object.
        if key in _FIXED or key in ("replicas", "parallelism") or (key, depth) == ("name", 1):
            continue
        if depth:
            yield from [(value, key)] * (3 if isinstance(child, dict | list) else 1)
        if isinstance(child, dict | list):
            yield from _places(child, depth + 1)


def _stretched(dice, key, value, most):
    if key == "fieldsV1":
        return DEEP
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return dice.choice(_INTEGERS)
    if isinstance(value, str):
        if key in ("cpu", "memory", "storage") or "example.com" in str(key):
            return dice.choice(_QUANTITIES)
        return dice.choice([dice.choice(_TEXTS), value[:1] * dice.choice(_SIZES) * 9 + value])
    if not value:
        return value
    first = next(iter(value.items() if isinstance(value, dict) else value))
    count = min(dice.choice(_SIZES), most, _MOST_BYTES // (len(json.dumps(first)) + 20))
    if isinstance(value, dict):
        return value | {f"{first[0]}{number}": first[1] for number in range(count)}
    count = min(count, _MOST_OBJECTS) if isinstance(first, dict) else count
    return value + [_another(first, number) for number in range(count)]


def _another(value, number):
    if isinstance(value, str):
        return f"{value}{number}"
    if not isinstance(value, dict):
        return value
    unique = ("name", "key", "topologyKey", "claimName", "uid")
    changed = {key: f"{value[key]}{number}" for key in unique if key in value}
    changed |= {key: 10_000 + number for key in ("containerPort", "hostPort") if key in value}
    changed |= {"controller": False} if "controller" in value else {}
    return {key: each for key, each in (value | changed).items() if key != "ports"}
