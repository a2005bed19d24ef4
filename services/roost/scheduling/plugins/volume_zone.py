"""A volume's zone and region labels must agree with the node's."""

from collections.abc import Iterator

from roost.domain.facts import PersistentVolume
from roost.domain.selectors import Requirement
from roost.scheduling.attempt import Attempt, Check
from roost.scheduling.nodes import NodeTable
from roost.scheduling.volumes import bound_volumes

_CURRENT_LABEL = {
    f"{prefix}.kubernetes.io/{scope}": f"topology.kubernetes.io/{scope}"
    for prefix in ("topology", "failure-domain.beta")
    for scope in ("zone", "region")
}
_UNZONED = tuple(Requirement(label, "DoesNotExist") for label in _CURRENT_LABEL)


def checks(attempt: Attempt) -> Iterator[Check]:
    for volume in bound_volumes(attempt.cluster, attempt.shape):
        yield from volume_checks(attempt.nodes, volume)


def volume_checks(nodes: NodeTable, volume: PersistentVolume) -> Iterator[Check]:
    matching = nodes.matching
    for label, joined in sorted(volume.zone_labels.items()):
        values = tuple(value.strip() for value in joined.split("__"))
        if not all(values):
            continue  # The scheduler skips a label that it cannot parse.
        wanted = Requirement(label, "In", values)
        twin = (
            Requirement(label, "DoesNotExist"),
            Requirement(_CURRENT_LABEL[label], "In", values),
        )
        passes = matching(_UNZONED) | matching((wanted,)) | matching(twin)
        yield Check(passes, f"The volume {volume.name} needs {wanted}")
