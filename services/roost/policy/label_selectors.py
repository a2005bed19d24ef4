"""Label selectors in a policy: the structured form, and the string that kubectl takes."""

import re
from typing import Literal

from roost.domain.errors import InputError
from roost.domain.selectors import Requirement, Selector, equality_selector
from roost.policy.schema import FieldError, Name, Section

_MAX_LENGTH = 4096
_KEY = r"(?P<key>[A-Za-z0-9][\w./-]*)"
_VALUE = r"[\w.-]*"
_ABSENT = re.compile(rf"!\s*{_KEY}", re.ASCII)
_COMPARED = re.compile(rf"{_KEY}\s*(?P<operator>==|=|!=)\s*(?P<values>{_VALUE})", re.ASCII)
_ORDERED = re.compile(rf"{_KEY}\s*(?P<operator>[<>])\s*(?P<values>\d+)", re.ASCII)
_LISTED = re.compile(rf"{_KEY}\s+(?P<operator>in|notin)\s*\((?P<values>[\w.,\s-]+)\)", re.ASCII)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}
_OPERATORS |= {">": "Gt", "<": "Lt"}


class Expression(Section, frozen=True):
    key: Name
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()


class LabelSelector(Section, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Expression, ...] = ()

    def read(self, path: str) -> Selector:
        for index, each in enumerate(self.match_expressions):
            if bool(each.values) != (each.operator in ("In", "NotIn")):
                problem = "takes no values" if each.values else "needs values"
                raise FieldError(f"{path}.matchExpressions[{index}]", f"{each.operator} {problem}")
        return equality_selector(self.match_labels) + tuple(
            Requirement(each.key, each.operator, each.values) for each in self.match_expressions
        )


def parse_selector(text: str) -> Selector:
    if len(text) > _MAX_LENGTH:
        raise InputError(f"is longer than {_MAX_LENGTH} characters; select by fewer labels")
    if not text.strip():
        return ()
    return tuple(_requirement(part.strip()) for part in re.split(r",(?![^()]*\))", text))


def _requirement(text: str) -> Requirement:
    if re.fullmatch(_KEY, text, re.ASCII):
        return Requirement(text, "Exists")
    if match := _ABSENT.fullmatch(text):
        return Requirement(match["key"], "DoesNotExist")
    if match := _COMPARED.fullmatch(text) or _ORDERED.fullmatch(text) or _LISTED.fullmatch(text):
        values = tuple(value.strip() for value in match["values"].split(","))
        if all(re.fullmatch(_VALUE, value) for value in values):
            return Requirement(match["key"], _OPERATORS[match["operator"]], values)
    raise InputError(f"{text[:60]!r} is not a selector; write one like 'pool in (a,b),tier!=db'")
