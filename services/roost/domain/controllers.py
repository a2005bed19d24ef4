"""How each kind of controller replaces a pod. No other module goes by a controller's kind."""

from typing import NamedTuple

from roost.domain.pods import OwnerRef

TEMPLATE_HASH_LABEL = "pod-template-hash"


class Controller(NamedTuple):
    group: str
    known: bool = True
    """roost reads these objects, and trusts them to replace a pod."""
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
    spread_by_default: bool = False
    """The scheduler's default spreading uses its selector."""


CONTROLLERS = {
    "Deployment": Controller("apps", makes_pods=False),
    "ReplicaSet": Controller("apps", spread_by_default=True),
    "StatefulSet": Controller(
        "apps",
        overlaps=False,
        same_name=True,
        revision_label="controller-revision-hash",
        spread_by_default=True,
    ),
    "DaemonSet": Controller("apps", overlaps=False, keeps_count=False, tied_to_node=True),
    "ReplicationController": Controller("", spread_by_default=True),
    "Job": Controller("batch", keeps_count=False, runs_to_end=True),
}
"""By kind."""

_UNKNOWN = Controller("", known=False)
_NONE = _UNKNOWN._replace(overlaps=False)


def controller_of(ref: OwnerRef | None) -> Controller:
    """Other API groups reuse these kinds' names. Such a one is taken to be alike, but unknown."""
    if ref is None:
        return _NONE
    found = CONTROLLERS.get(ref.kind, _UNKNOWN)
    return found if found.group == ref.group else found._replace(known=False)
