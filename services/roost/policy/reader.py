"""Finds the one policy in a file, whatever wraps it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from roost.domain.errors import InputError
from roost.domain.facts import KubeDescheduler
from roost.policy.descheduler import read_descheduler_policy
from roost.policy.documents import read_documents
from roost.policy.helm.chart import POLICY, policy_of_values
from roost.policy.helm.release import Release, shown, values_within
from roost.policy.helm.tools import releases_in
from roost.policy.model import RECOMMENDED, RECOMMENDED_POLICY, Policy
from roost.policy.openshift import read_kube_descheduler, read_spec
from roost.policy.placeholders import placeholder_in
from roost.policy.schema import FieldError, at, unknown

_READERS = {"DeschedulerPolicy": read_descheduler_policy, "KubeDescheduler": read_kube_descheduler}
_MOST_DOCUMENTS_FOR_HELM = 1000

_Document = dict[Any, Any]


class Reading(NamedTuple):
    policy: Policy
    notes: tuple[str, ...]
    """What the author of this file might not expect."""
    found_in: str = ""
    """Empty for a bare policy."""
    from_helm: bool = False


class _Found(NamedTuple):
    where: str
    read: Callable[[list[str]], Policy]
    """Takes the notes, and adds to them."""
    from_helm: bool = True


def read_with_notes(data: bytes, origin: str) -> Reading:
    """`origin` names the file in errors."""
    notes: list[str] = []
    try:
        documents = read_documents(data)
        if documents == [RECOMMENDED]:
            return Reading(RECOMMENDED_POLICY, ())
        where, read, from_helm = _only_policy(list(_flattened(documents)))
        origin += f": {where}" if where else ""
        return Reading(read(notes), tuple(notes), where, from_helm)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def policy_of_resource(resource: KubeDescheduler) -> Policy:
    if resource.aside:
        raise InputError(f"KubeDescheduler {resource.key} is set aside: {resource.aside.why}")
    try:
        return read_spec(next(iter(read_documents(resource.spec.encode())), None))
    except InputError as error:
        raise InputError(f"KubeDescheduler {resource.key}: {error}") from None


def _flattened(documents: list[object]) -> Iterator[_Document]:
    for document in documents:
        match document:
            case {"kind": str(kind)} if kind in _READERS and isinstance(document, dict):
                yield document
            case {"items": list(items)} | list(items):
                yield from _flattened(items)
            case dict():
                yield document


def _only_policy(documents: list[_Document]) -> _Found:
    """What is rendered comes before a release, and a release before the values that it uses."""
    for search in (_policies, _releases, _values):
        found = list(search(documents))
        if len(found) > 1:
            places = "; ".join(each.where for each in found[:3] if each.where)
            raise InputError(f"holds {len(found)} policies{places and f' ({places})'}; keep one")
        if found:
            return found[0]
    match documents:
        case [{"kind": str(kind)}] if "eschedul" in kind or kind.endswith("Policy"):
            raise FieldError("kind", unknown("kind", kind, _READERS))
    raise InputError(
        "holds no policy; it needs `kind: DeschedulerPolicy` or `kind: KubeDescheduler`, bare or "
        f"in a ConfigMap, or descheduler's Helm values, where `{POLICY}: {{}}` means the defaults"
    )


def _policies(documents: list[_Document]) -> Iterator[_Found]:
    for where, document in _with_config_maps(documents, tuple(_READERS)):
        if isinstance(kind := document.get("kind"), str) and kind in _READERS:
            yield _Found(where, partial(_read_manifest, document), from_helm=False)


def _read_manifest(manifest: _Document, notes: list[str]) -> Policy:
    try:
        return _READERS[manifest["kind"]](manifest, notes)
    except InputError as error:
        problem = placeholder_in({key: manifest[key] for key in manifest if key != "metadata"})
        raise InputError(f"{error}. Also, {problem}") if problem else error from None


def _releases(documents: list[_Document]) -> Iterator[_Found]:
    def read(release: Callable[[], Release], notes: list[str]) -> Policy:
        return release().policy(notes)

    if len(documents) > _MOST_DOCUMENTS_FOR_HELM:
        raise InputError("has over 1,000 documents and no DeschedulerPolicy; give only the release")
    for where, release in releases_in(documents):
        yield _Found(where, partial(read, release))


def _values(documents: list[_Document]) -> Iterator[_Found]:
    for wrapper, document in _with_config_maps(documents, (POLICY, "deschedulingInterval")):
        for path, values in values_within(document):
            where = "Helm values" + (path and f" under {path}") + (wrapper and f" in {wrapper}")
            yield _Found(where, partial(policy_of_values, values, ""))


def _with_config_maps(
    documents: list[_Document], words: tuple[str, ...]
) -> Iterator[tuple[str, _Document]]:
    """A ConfigMap's keys may hold anything, so only those with one of the words are parsed."""
    for document in documents:
        if document.get("kind") != "ConfigMap" or not isinstance(document.get("data"), dict):
            yield "", document
            continue
        for key, text in document["data"].items():
            if isinstance(text, str) and any(word in text for word in words):
                with at(where := f"ConfigMap key {shown(key)}"):
                    inner = list(_flattened(read_documents(text.encode())))
                yield from ((where, each) for each in inner)
