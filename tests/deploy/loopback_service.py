"""A Helm post-renderer. The sandbox has no Service network, so the webhook's leads to loopback."""

import sys

import yaml

objects = list(filter(None, yaml.safe_load_all(sys.stdin)))
for each in objects:
    if (each["kind"], each["metadata"]["name"]) == ("Service", "roost-steering"):
        each["spec"] |= {"type": "ExternalName", "externalName": "127.0.0.1"}
yaml.safe_dump_all(objects, sys.stdout)
