"""Policies as users write them, built from plain values."""

import json
from pathlib import Path

from roost.policy.plugin_args import PLUGINS
from roost.policy.reader import read_with_notes

SAMPLES = Path(__file__).parents[1] / "data" / "policies"
HEAD = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}


def document(plugins=None, **top):
    """A DeschedulerPolicy with one profile that enables these plugins, given by name with args."""
    plugins, points = plugins or {}, {}
    for name in plugins:
        if name in PLUGINS:
            points.setdefault(PLUGINS[name].points[0], {"enabled": []})["enabled"].append(name)
    config = [{"name": name, "args": args} for name, args in plugins.items()]
    return HEAD | {"profiles": [{"name": "test", "pluginConfig": config, "plugins": points}]} | top


def read_policy(data, origin):
    return read_with_notes(data, origin).policy


def read(manifest):
    return read_policy(json.dumps(manifest).encode(), "policy.yaml")


def policy_of(plugins=None, **top):
    return read(document(plugins, **top))
