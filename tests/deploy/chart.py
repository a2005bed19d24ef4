"""The Helm chart, rendered by the real helm."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import yaml

from roost.sandbox.install import install
from roost.sandbox.manifests import resource
from tests.support.servers import tools

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/roost"
ALERTS = ROOT / "deploy/prometheus/alerts.yaml"
POLICY = ROOT / "tests/data/policies/policy-preferred-affinity.yaml"
NAMESPACE = "roost"


class HelmError(Exception):
    pass


def helm(*arguments, values=None, kubeconfig=os.devnull, namespace=NAMESPACE):
    with tools():
        program = install("helm", ["kubernetes-helm=3"]) / "bin/helm"
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [program, *arguments, "-n", namespace, *([] if values is None else ["--values=-"])],
            input=json.dumps(values),
            env={"HOME": home, "KUBECONFIG": str(kubeconfig)},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise HelmError(done.stdout + done.stderr)
    return done.stdout


def render(values, *arguments, namespace=NAMESPACE):
    return list(filter(None, yaml.safe_load_all(_text(json.dumps(values), arguments, namespace))))


@cache
def _text(values, arguments, namespace):
    command = ("template", "roost", CHART, *arguments)
    return helm(*command, values=json.loads(values), namespace=namespace)


def of_kind(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def pod_templates(objects):
    workloads = of_kind(objects, "Deployment", "Job")
    return {each["metadata"]["name"]: each["spec"]["template"] for each in workloads}


def restricted_namespace():
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    return resource("v1", "Namespace", NAMESPACE, None, labels=labels)
