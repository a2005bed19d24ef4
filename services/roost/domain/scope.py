"""What someone who is limited to namespaces may be told."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, cast

import msgspec

from roost.domain.blockers import BlockerView
from roost.domain.value import Value

NAMESPACE = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
OTHER_POD = "a pod of another namespace"
OTHER_WORKLOAD = "a workload of another namespace"
OTHER_NAMESPACE = "another namespace"

# `namespace/name` or `namespace/Kind/name`. A label's or a taint's key is left alone: its prefix
# has a dot, or else a value or an effect follows it.
_REFERENCE = re.compile(
    rf"(?<![\w./-])(?:[Pp]od )?(?P<namespace>{NAMESPACE.pattern})(?P<kind>/[A-Z]\w*)?"
    r"/(?>[\w-]+(?:[.:/][\w-]+)*)(?<!Schedule)(?<!Execute)(?!!?=| (?:not)?in \()"
)
_NAMESPACE_ASIDE = re.compile(rf"namespace ({NAMESPACE.pattern}) is set aside")
_OTHERS_COUNTED = re.compile(r"\b\d[\d,]* other pods?\b")
_CLAUSE_END = re.compile(r"\. |: | \(")
_GIVEN_UP = re.compile(r"(an operation to .*? was given up): (.*)", re.DOTALL)

Told = TypeVar("Told")


class Scope(Value, frozen=True):
    namespaces: tuple[str, ...] | None = None
    """None for all of them."""

    @property
    def limited(self) -> bool:
        return self.namespaces is not None

    def sees(self, namespace: str) -> bool:
        return self.namespaces is None or namespace in self.namespaces

    def sees_workload(self, key: str) -> bool:
        """`key` is `namespace/Kind/name` or `namespace/pod`."""
        return self.sees(key.partition("/")[0])

    def hides(self, text: str) -> bool:
        """Whether it names something of another namespace."""
        return any(self._hidden(text))

    def veil(self, value: Told) -> Told:
        """A copy whose sentences name nothing of other namespaces. It drops no row or count."""
        return cast(Told, self._veil(value)) if self.limited else value

    def failure(self, text: str) -> str:
        """Why an operation waits or failed, which may quote anyone's pod without its namespace."""
        first = _REFERENCE.match(text)
        return text if not self.limited or (first and self.sees(first["namespace"])) else ""

    def _veil(self, value: Any) -> Any:
        if type(value) is str:
            return self._sentence(value)
        if isinstance(value, BlockerView) and value.kind == "Namespace":
            own = self.sees(value.name or "")
            return value if own else msgspec.structs.replace(value, name=OTHER_NAMESPACE)
        if isinstance(value, msgspec.Struct):
            return msgspec.structs.replace(value, **self._veil(msgspec.structs.asdict(value)))
        if isinstance(value, dict):
            return {self._veil(key): self._veil(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            parts = map(self._veil, value)
            return getattr(value, "_make", type(value))(parts)
        return value

    def _sentence(self, text: str) -> str:
        if (given_up := _GIVEN_UP.search(text)) and not self.failure(given_up[2]):
            text = _cut(text, given_up.end(1))
        if (aside := _NAMESPACE_ASIDE.search(text)) and not self.sees(aside[1]):
            text = (
                f"{text[: aside.start()]}{OTHER_NAMESPACE} is set aside{'.' * text.endswith('.')}"
            )
        return self._unnamed(_OTHERS_COUNTED.sub("other pods", text))

    def _unnamed(self, text: str) -> str:
        told, at, used = "", 0, set()
        for hidden in self._hidden(text):
            if hidden.end() > len(text):
                break
            stand_in = OTHER_WORKLOAD if hidden["kind"] else OTHER_POD
            between, at = text[at : hidden.start()], hidden.end()
            # The length of a list would count them.
            again = stand_in in used and between.endswith(", ")
            told += between.removesuffix(", ") if again else between + stand_in
            used.add(stand_in)
            # What follows a colon or a bracket describes it, and names its owners and siblings.
            if (end := _CLAUSE_END.search(text, at)) and end[0] != ". ":
                text = _cut(text, end.start())
        return told + text[at:]

    def _hidden(self, text: str) -> Iterator[re.Match[str]]:
        found = _REFERENCE.finditer(text) if "/" in text else ()
        return (each for each in found if not self.sees(each["namespace"]))


EVERYTHING = Scope()


def _cut(text: str, at: int) -> str:
    return text[:at] + "." * text.endswith(".")
