"""Facts from manifests, by the way that an API server's answer or a file takes."""

import json

from roost.kube.decode import PODS, decode_fact
from roost.kube.decode.reading import decode_page
from roost.kube.decode.resources import resource_for


def fact_from_manifest(manifest):
    """None for a kind that roost does not read."""
    resource = resource_for(manifest.get("apiVersion", ""), manifest.get("kind", ""))
    return decode_fact(resource, json.dumps(manifest).encode()) if resource else None


def pods_in(page):
    return [fact for _, fact in decode_page(PODS, page)]
