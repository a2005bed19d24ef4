"""Kubernetes JSON to facts. Each module declares the only fields that roost reads."""

from roost.kube.decode.reading import (
    decode_fact,
    decode_facts,
    fact_from_manifest,
)
from roost.kube.decode.resources import RESOURCES, WATCHED, Resource

__all__ = [
    "RESOURCES",
    "WATCHED",
    "Resource",
    "decode_fact",
    "decode_facts",
    "fact_from_manifest",
]
