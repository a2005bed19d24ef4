"""An exclusion that could never match is refused, because it would protect nothing."""

import json

import pytest

from roost.domain.errors import InputError
from roost.policy.openshift import read_spec
from tests.support.policies import read_policy

QUIET = {"thresholds": {"cpu": 20}}


def configure(plugin, args):
    profile = {"pluginConfig": [{"name": plugin, "args": args}]}
    policy = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
    return read_policy(json.dumps(policy | {"profiles": [profile]}).encode(), "policy.json")


@pytest.mark.parametrize("name", ["Prod", "team-*", "prod, staging", "kube_system"])
def test_a_name_that_no_namespace_can_have(name):
    with pytest.raises(InputError, match=r"args.namespaces: .* cannot be a namespace"):
        configure("RemoveDuplicates", {"namespaces": {"exclude": [name]}})
    with pytest.raises(InputError, match=r"evictableNamespaces: .* cannot be a namespace"):
        configure("HighNodeUtilization", QUIET | {"evictableNamespaces": {"exclude": [name]}})
    custom = {"namespaces": {"excluded": [name]}}
    with pytest.raises(InputError, match=r"Customizations.namespaces: .* cannot be a namespace"):
        read_spec({"profiles": ["AffinityAndTaints"], "profileCustomizations": custom})


@pytest.mark.parametrize(
    ("plugin", "args", "meant"),
    [
        ("RemoveDuplicates", {"excludeOwnerKinds": ["Rollout", "Replicaset"]}, "ReplicaSet"),
        ("RemoveFailedPods", {"excludeOwnerKinds": ["jobs"]}, "Job"),
        ("PodLifeTime", {"ownerKinds": {"exclude": ["statefulset"]}}, "StatefulSet"),
    ],
)
def test_a_misspelt_built_in_kind(plugin, args, meant):
    with pytest.raises(InputError, match=f"did you mean {meant}"):
        configure(plugin, args)
