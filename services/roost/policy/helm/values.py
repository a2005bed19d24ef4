"""Helm's ways to put values together. None of them changes its arguments."""

import re
from typing import Any

from roost.domain.errors import InputError

Values = dict[Any, Any]

_STEP = re.compile(r"((?:\\.|[^.\[\\])+)|\[(\d{1,2})\]")
_NAME = re.compile(r"(?:(?:\\.|[^.\[\\])++(?:\[\d{1,2}\])*+(?:\.(?!$)|$))+")
_MOST_STEPS = 30
_WORDS = {"true": True, "false": False, "null": None}
_INTEGER = re.compile(r"0|[+-]\d{1,18}|[1-9]\d{0,17}")


def merged(lower: Values, upper: Values) -> Values:
    """Mappings merge key by key. A list, like anything else, replaces what is beneath it."""
    result = dict(lower)
    for key, value in upper.items():
        both = isinstance(value, dict) and isinstance(lower.get(key), dict)
        result[key] = merged(lower[key], value) if both else value
    return result


def typed(text: str, *, as_string: bool = False) -> object:
    """A value as `--set` or `--set-string` reads it, where a comma is text except in `{a,b}`."""
    if text.startswith("{") and text.endswith("}") and not text.startswith("{{"):
        return [_scalar(each, as_string) for each in re.split(r"(?<!\\),", text[1:-1])]
    return _scalar(text, as_string)


def _scalar(text: str, as_string: bool) -> object:
    text = _unescaped(text)
    if as_string:
        return text
    return int(text) if _INTEGER.fullmatch(text) else _WORDS.get(text.lower(), text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def with_set(values: Values, name: str, value: object) -> Values:
    """`--set a.b[0].c=value`. It cannot edit a list of the chart's defaults, only replace it."""
    steps = [_unescaped(key) or int(index) for key, index in _STEP.findall(name)]
    if len(steps) > _MOST_STEPS or not _NAME.fullmatch(name):
        raise InputError(f"the parameter {name[:120]!r} is no path like a.b[0].c; correct it")
    result: Values = _set(values, steps, value)
    return result


def _set(inside: object, steps: list[str | int], value: object) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(step, str):
        mapping = inside if isinstance(inside, dict) else {}
        return mapping | {step: _set(mapping.get(step), rest, value)}
    items = list(inside) if isinstance(inside, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = _set(items[step], rest, value)
    return items
