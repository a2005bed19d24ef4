"""Kubernetes JSON to facts. Each module declares the only fields that roost reads."""

from roost.kube.decode.reading import decode_fact
from roost.kube.decode.resources import PODS, RESOURCES, WATCHED, Resource

__all__ = ["PODS", "RESOURCES", "WATCHED", "Resource", "decode_fact"]
