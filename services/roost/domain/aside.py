"""The mark on a fact that only stands in for its object, which was too odd or too large."""

from roost.domain.value import Value

REQUESTS = "requests"
"""Alone, all of a pod's requests. See `request_of` for one."""
EXTENDED_REQUESTS = "extended requests"
OVERFLOW = "sum of requests"
"""The scheduler's own sum for the pod's node may have wrapped round."""

UNCOUNTED = 2**52
"""Stands for a request like 1e1002, which Kubernetes 1.34 counts as nothing."""
OVERFLOWING = 2**62
"""Stands for any other request of petabytes, which it may count as anything."""


def request_of(resource: str) -> str:
    return f"{resource} request"


class Aside(Value, frozen=True):
    why: str
    unknown: tuple[str, ...] = ()
    """The fact's fields that are left out or cut down. All others are true."""

    def lacks(self, *fields: str) -> bool:
        return any(field in self.unknown for field in fields)


class MayStandIn(Value, frozen=True, kw_only=True):
    aside: Aside | None = None


class SetAsideObject(Value, frozen=True):
    kind: str
    namespace: str | None
    name: str
    why: str

    @property
    def title(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"
