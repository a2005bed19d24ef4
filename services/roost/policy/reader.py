"""Finds the one policy in a file, whatever wraps it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from roost.domain.errors import InputError
from roost.domain.facts import KubeDescheduler
from roost.policy.descheduler import read_descheduler_policy
from roost.policy.documents import read_documents
from roost.policy.model import RECOMMENDED, RECOMMENDED_POLICY, Policy
from roost.policy.openshift import read_kube_descheduler, read_spec
from roost.policy.schema import FieldError, unknown

_READERS = {"DeschedulerPolicy": read_descheduler_policy, "KubeDescheduler": read_kube_descheduler}


class Reading(NamedTuple):
    policy: Policy
    notes: tuple[str, ...]
    """What the author of this file might not expect."""


class _Found(NamedTuple):
    wrapper: str
    manifest: dict[str, Any]


def read_policy(data: bytes, origin: str) -> Policy:
    """`origin` names the file in errors."""
    return read_with_notes(data, origin).policy


def read_with_notes(data: bytes, origin: str) -> Reading:
    notes: list[str] = []
    try:
        documents = read_documents(data)
        if documents == [RECOMMENDED]:
            return Reading(RECOMMENDED_POLICY, ())
        wrapper, manifest = _only_policy(documents)
        origin += wrapper
        return Reading(_READERS[manifest["kind"]](manifest, notes), tuple(notes))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def policy_of_resource(resource: KubeDescheduler) -> Policy:
    try:
        return read_spec(next(iter(read_documents(resource.spec.encode())), None))
    except InputError as error:
        raise InputError(f"KubeDescheduler {resource.key}: {error}") from None


def _only_policy(documents: list[object]) -> _Found:
    found = list(_policies(documents))
    if len(found) > 1:
        raise InputError(f"holds {len(found)} policies; keep one")
    if found:
        return found[0]
    match documents:
        case [{"deschedulerPolicy": _}]:
            raise InputError("holds Helm values; give the output of `helm template` instead")
        case [{"kind": str(kind)}] if kind not in ("ConfigMap", "List"):
            raise FieldError("kind", unknown("kind", kind, _READERS))
    raise InputError(
        "holds no policy; it needs `kind: DeschedulerPolicy` or `kind: KubeDescheduler`, "
        "bare or in a ConfigMap"
    )


def _policies(documents: list[object], wrapper: str = "") -> Iterator[_Found]:
    for document in documents:
        match document:
            case {"kind": str(kind)} if kind in _READERS and isinstance(document, dict):
                yield _Found(wrapper, document)
            case {"kind": "ConfigMap", "data": dict(files)} if not wrapper:
                yield from _policies_in_config_map(files)
            case {"items": list(items)} | list(items):
                yield from _policies(items, wrapper)


def _policies_in_config_map(files: dict[object, object]) -> Iterator[_Found]:
    for key, text in files.items():
        # Other keys may hold anything, so only those that name a policy's kind are parsed.
        if isinstance(text, str) and any(kind in text for kind in _READERS):
            name = f"ConfigMap key {str(key)[:80]!r}"
            try:
                documents = read_documents(text.encode())
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            yield from _policies(documents, f": {name}")
