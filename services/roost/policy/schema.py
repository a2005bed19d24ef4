"""Reads a document into typed sections. An error gives the path and the nearest valid name."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Annotated, TypeVar

import msgspec
from msgspec import inspect

from roost.domain.errors import InputError
from roost.domain.scope import NAMESPACE

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Positive = Annotated[int, msgspec.Meta(ge=1, le=2**53)]
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Name = Annotated[str, msgspec.Meta(min_length=1)]

_MOST_CHOICES_LISTED = 8


class Section(msgspec.Struct, frozen=True, rename="camel"):
    """A mapping in a user's file."""


class FieldError(InputError):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path}: {problem}" if path else problem)
        self.path, self.problem = path, problem


@contextmanager
def at(path: str) -> Iterator[None]:
    """Errors raised inside are about this part of the document."""
    try:
        yield
    except FieldError as error:
        raise FieldError(_join(path, error.path), error.problem) from None
    except InputError as error:
        raise FieldError(path, str(error)) from None


def _join(path: str, rest: str) -> str:
    return f"{path}.{rest}".strip(".")


def unknown(what: str, given: object, choices: Collection[str]) -> str:
    text = str(given)[:80] if isinstance(given, str | int | float) else type(given).__name__
    by_lower = {choice.lower(): choice for choice in choices if choice}
    few = len(by_lower) <= _MOST_CHOICES_LISTED
    nearest = get_close_matches(text.lower(), by_lower, n=1, cutoff=0.6 if few else 0)
    if nearest:
        return f"unknown {what} {text!r}; did you mean {by_lower[nearest[0]]}?"
    return f"unknown {what} {text!r}; use one of {', '.join(by_lower.values())}"


def read_section(document: object, section: type[T]) -> T:
    """As in Kubernetes, a key whose value is null counts as left out."""
    cleaned = _cleaned({} if document is None else document, inspect.type_info(section), "")
    try:
        return msgspec.convert(cleaned, section)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).replace("`", "").partition(" - at ")
        problem = problem.replace(" | null", "").replace("Object missing required field", "needs")
        if problem.startswith(("Expected str, got int", "Expected str, got bool")):
            problem += "; put it in quotes"
        elif problem.endswith("got str") and not problem.startswith(("Expected a", "Expected o")):
            problem += "; write it without quotes or a unit"
        path = where.partition("$")[2].lstrip(".").replace("[...]", "")
        raise FieldError(path, problem[0].lower() + problem[1:]) from None


def _cleaned(value: object, layout: inspect.Type, path: str) -> object:
    match layout, value:
        case inspect.UnionType(types=(first, inspect.NoneType())), _:
            return _cleaned(value, first, path)
        case inspect.UnionType(types=(inspect.StrType(), section)), dict():
            return _cleaned(value, section, path)
        case inspect.StructType(fields=fields), dict(mapping):
            return _cleaned_keys(mapping, {each.encode_name: each.type for each in fields}, path)
        case inspect.VarTupleType(item_type=item), list(items):
            return [_cleaned(each, item, f"{path}[{n}]") for n, each in enumerate(items)]
        case inspect.LiteralType(values=choices), bool() if str(value) in choices:
            raise FieldError(path, f'put it in quotes, as "{value}"')
        case inspect.LiteralType(values=choices), _ if value not in choices:
            raise FieldError(path, unknown("value", value, [str(each) for each in choices]))
    return value


def _cleaned_keys(
    mapping: dict[object, object], layouts: dict[str, inspect.Type], path: str
) -> dict[str, object]:
    cleaned = {}
    for key, value in mapping.items():
        if not isinstance(key, str) or key not in layouts:
            raise FieldError(path, unknown("key", key, layouts))
        if value is not None:
            cleaned[key] = _cleaned(value, layouts[key], _join(path, key))
    return cleaned


def refuse_both(**settings: object) -> None:
    if all(settings.values()):
        raise InputError(f"{' and '.join(settings)} cannot both be set; keep one")


def refuse_repeats(path: str, names: tuple[str, ...]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise FieldError(path, f"{name} is listed twice; keep one")


def check_namespaces(path: str, names: tuple[str, ...]) -> None:
    """Excluding a name that no namespace can have would protect nothing."""
    for name in names:
        if not NAMESPACE.fullmatch(name):
            raise FieldError(
                path,
                f"{name[:80]!r} cannot be a namespace; "
                "list each name by itself, in lower case and without wildcards",
            )
