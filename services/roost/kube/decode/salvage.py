"""A stand-in for a stored object that cannot be decoded, from those of its parts that can."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from roost.domain.aside import REQUESTS, Aside
from roost.domain.facts import Fact
from roost.domain.stand_ins import stand_in

_Path = tuple[str, ...]
_Data = Mapping[str, Any]

_IDENTITY = ("name", "namespace", "uid", "resourceVersion")
_SPLIT = ("metadata", "spec", "status", "affinity", "podAntiAffinity")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
"""Only anti-affinity is split this far."""
_RESOURCES = (REQUESTS, "host_ports")
_FIELDS_FROM = {
    "labels": ("labels",),
    "selector": ("selector",),
    "volumeName": ("volume",),
    "volumes": ("claims",),
    **dict.fromkeys(("affinity", "podAntiAffinity", _REQUIRED), ("required_anti_affinity",)),
    **dict.fromkeys(("containers", "initContainers", "hostNetwork"), _RESOURCES),
    **dict.fromkeys(("resources", "overhead"), (REQUESTS,)),
    **dict.fromkeys(("containerStatuses", "initContainerStatuses"), (REQUESTS,)),
}
"""By the last key of a part, the fields made from it on which other objects' moves can depend."""
_FIELDS_FROM["spec"] = tuple({name for each in _FIELDS_FROM.values() for name in each} - {"labels"})


def salvaged(data: _Data, to_fact: Callable[[_Data], Fact | None], why: str) -> Fact | None:
    """`to_fact` gives None for what it cannot read. None if the object has not even a name."""

    def of(parts: dict[_Path, object]) -> Fact | None:
        built: dict[str, Any] = {
            "metadata": {
                key: data["metadata"][key] for key in _IDENTITY if key in data["metadata"]
            },
            # What any kind requires.
            "spec": {"containers": [], "template": {}, "attacher": "", "nodeName": ""},
        }
        for (*above, last), value in parts.items():
            holder = built
            for key in above:
                holder = holder.setdefault(key, {})
            holder[last] = value
        return to_fact(built)

    parts = dict(_parts(data, ()))
    good = {path: value for path, value in parts.items() if of({path: value})}
    if (fact := of(good)) is None:
        good, fact = {}, of({})
    lost = {name for path in parts.keys() - good for name in _FIELDS_FROM.get(path[-1], ())}
    return fact and stand_in(fact, Aside(why, tuple(sorted(lost))))


def _parts(data: _Data, above: _Path) -> Iterator[tuple[_Path, object]]:
    for key, value in data.items():
        if key in _SPLIT and isinstance(value, Mapping):
            yield from _parts(value, (*above, key))
        else:
            yield (*above, key), value
