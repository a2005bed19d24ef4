"""What is asked, as people type it, and the nodes that it means."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from roost.domain.errors import InputError
from roost.domain.facts import Node
from roost.scheduling.cluster import Cluster

MAX_ADDED = 5000
_ADDITION = re.compile(r"([0-9]{1,9})\s*:\s*(\S+)")
_LISTED = 5

Label = tuple[str, str]


class Question(NamedTuple):
    nodes: tuple[str, ...] = ()
    labels: tuple[Label, ...] = ()
    """A node that has any one of them is lost."""
    added: tuple[tuple[int, str], ...] = ()
    each: str | None = None


def read_question(
    without: Sequence[str], with_: Sequence[str], each: str | None, prefix: str = ""
) -> Question:
    """`prefix` goes before the names in errors. No name or label holds a comma."""
    nodes, labels, added = [], [], []
    for text in without:
        if "," in text and "=" in text:
            # To kubectl a comma means "and", and a repeated option here means "or".
            raise InputError(f"{prefix}without takes one LABEL=VALUE; repeat it to lose more nodes")
        for part in text.split(","):
            key, equals, value = (each.strip() for each in part.replace("==", "=").partition("="))
            if not key or key.endswith("!"):
                raise InputError(f"{prefix}without: {text[:80]!r} is neither NODE nor LABEL=VALUE")
            if equals:
                labels.append((key, value))
            else:
                nodes.append(key.removeprefix("node/"))
    for text in (part for each in with_ for part in each.split(",")):
        if not (found := _ADDITION.fullmatch(text.strip())) or not int(found[1]):
            raise InputError(
                f"{prefix}with: {text[:80]!r} is not N:NODE; write one like 3:worker-1"
            )
        added.append((int(found[1]), found[2].removeprefix("node/")))
    if sum(count for count, _ in added) > MAX_ADDED:
        raise InputError(f"{prefix}with adds at most {MAX_ADDED:,} nodes")
    if each is not None and (not each.strip() or "=" in each):
        raise InputError(f"{prefix}each takes a label's key, like topology.kubernetes.io/zone")
    if not (nodes or labels or added or each):
        raise InputError(f"say what to suppose: {prefix}without, {prefix}with or {prefix}each")
    return Question(tuple(nodes), tuple(labels), tuple(added), each and each.strip())


def lost_nodes(cluster: Cluster, question: Question, absent: Collection[str]) -> set[str]:
    """A name or a label that matches nothing is an error: its loss would read as harmless."""
    lost = {node_named(cluster, name).name for name in question.nodes if name not in absent}
    for key, value in question.labels:
        found = {node.name for node in cluster.nodes.facts if node.labels.get(key) == value}
        # Absent nodes may have had it, and their pods are lost in any case.
        if not found and not absent:
            values = values_of(cluster, key)
            more = f" and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
            known = f"its values are {', '.join(map(repr, values[:_LISTED]))}{more}"
            cure = _suggestion(value, values) if more else None
            raise InputError(f"no node has the label {key}={value[:80]}; {cure or known}")
        lost |= found
    return lost


def values_of(cluster: Cluster, key: str) -> list[str]:
    nodes = cluster.nodes.facts
    if values := {node.labels[key] for node in nodes if key in node.labels}:
        return sorted(values)
    keys = sorted({each for node in nodes for each in node.labels})
    cure = _suggestion(key, keys) or "`kubectl get nodes --show-labels` lists those that they have"
    raise InputError(f"no node has the label {key[:80]}; {cure}")


def node_named(cluster: Cluster, name: str) -> Node:
    if node := cluster.of(Node).get(name):
        return node
    cure = _suggestion(name, cluster.nodes.names) or "`kubectl get nodes` lists them"
    raise InputError(f"there is no node named {name[:80]!r}; {cure}")


def _suggestion(text: str, known: Sequence[str]) -> str | None:
    wanted = text[:253].lower()
    # As `zone` is for topology.kubernetes.io/zone, or a host's name for the whole of it.
    short = [each for each in known if wanted in (each.rpartition("/")[2], each.partition(".")[0])]
    found = short[::-1] or get_close_matches(wanted, known, 1)
    return f"did you mean {found[0]}?" if found else None
