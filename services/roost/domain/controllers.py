"""How each kind of controller replaces a pod."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from roost.domain.errors import InputError
from roost.domain.pods import OwnerRef, Pod

TEMPLATE_HASH_LABEL = "pod-template-hash"
REVISION_LABEL = "controller-revision-hash"

_KIND_AND_GROUP = re.compile(r"[A-Za-z][A-Za-z0-9-]*(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)+")


class Controller(NamedTuple):
    group: str
    known: bool = True
    """roost reads these objects, and trusts them to replace a pod. Of any other it knows only the
    pods, and those move only with `--controller` or their own consent."""
    makes_pods: bool = True
    """False for one that works through others, whose revision must then match its own."""
    overlaps: bool = True
    """The replacement is created at once, and not only after the old pod has gone."""
    same_name: bool = False
    keeps_count: bool = True
    """At rest it has exactly the pods that it wants, and it makes up for a lost one promptly."""
    tied_to_node: bool = False
    runs_to_end: bool = False
    """An eviction loses work."""
    revision_label: str = ""
    """The label of its pods that differs from its own revision during a rollout."""
    surges: bool = False
    """It replaces a pod that loses `TEMPLATE_HASH_LABEL`, and takes it back when that returns."""
    spread_by_default: bool = False
    """The scheduler's default spreading uses its selector."""
    awaits: Literal["none", "earlier", "all"] = "none"
    """The other pods that must be Ready before it creates a replacement."""
    numbered_from: int | None = None
    """Its pods are `<name>-<number>`, so a gap shows that one is missing."""
    state_label: tuple[str, str] | None = None
    """A label of its pods, and the value that it has while no update is under way."""
    role_label: str = ""
    """Says `primary` on the pod whose eviction would force a failover."""
    drops_claims: bool = False
    """A claim that is named after the pod may be deleted with it."""


CONTROLLERS = {
    "Deployment": Controller("apps", makes_pods=False),
    "ReplicaSet": Controller("apps", surges=True, spread_by_default=True),
    "StatefulSet": Controller(
        "apps",
        overlaps=False,
        same_name=True,
        revision_label=REVISION_LABEL,
        spread_by_default=True,
        awaits="earlier",
    ),
    "DaemonSet": Controller("apps", overlaps=False, keeps_count=False, tied_to_node=True),
    "ReplicationController": Controller("", spread_by_default=True),
    "Job": Controller("batch", keeps_count=False, runs_to_end=True),
}
"""By kind."""

_KRUISE = Controller(
    "apps.kruise.io",
    known=False,
    revision_label=REVISION_LABEL,
    state_label=("lifecycle.apps.kruise.io/state", "Normal"),
)
_IN_ITS_PLACE = Controller("", known=False, overlaps=False, same_name=True)

_OPERATORS = {
    # Both leave gaps in their numbers. Each makes a budget, which does notice a missing pod.
    "Cluster": _IN_ITS_PLACE._replace(
        group="postgresql.cnpg.io", awaits="all", role_label="cnpg.io/instanceRole"
    ),
    "StrimziPodSet": _IN_ITS_PLACE._replace(group="core.strimzi.io"),
    "CloneSet": _KRUISE._replace(drops_claims=True),
    "StatefulSet": _KRUISE._replace(
        overlaps=False, same_name=True, awaits="earlier", numbered_from=0
    ),
    "DaemonSet": _KRUISE._replace(overlaps=False, keeps_count=False, tied_to_node=True),
}

_UNKNOWN = Controller(
    "", known=False, keeps_count=False, revision_label=REVISION_LABEL, awaits="all", numbered_from=1
)
"""The safe side: the replacement may come at once or late, and under any name."""
_NONE = Controller("", known=False, overlaps=False)
_NAMESAKES = {
    kind: _UNKNOWN._replace(tied_to_node=built_in.tied_to_node, runs_to_end=built_in.runs_to_end)
    for kind, built_in in CONTROLLERS.items()
}
"""Other API groups reuse these kinds' names. What protects their pods is taken to apply."""


def controller_of(ref: OwnerRef | None) -> Controller:
    if ref is None:
        return _NONE
    for table in (CONTROLLERS, _OPERATORS):
        if (found := table.get(ref.kind)) and found.group == ref.group:
            return found
    return _NAMESAKES.get(ref.kind, _UNKNOWN)


def parse_controller(text: str) -> str:
    """`KIND.GROUP` in lower case, which is how `is_among` takes it."""
    if not _KIND_AND_GROUP.fullmatch(text):
        raise InputError(f"{text[:80]!r} is not KIND.GROUP; write one like CloneSet.apps.kruise.io")
    return text.lower()


def is_among(ref: OwnerRef, controllers: Collection[str]) -> bool:
    return f"{ref.kind}.{ref.group}".lower() in controllers


def is_tied(pod: Pod) -> bool:
    return pod.shape.mirror or controller_of(pod.shape.controller).tied_to_node
