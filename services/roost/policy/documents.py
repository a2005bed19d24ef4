"""YAML or JSON bytes to plain documents, within limits and with no key lost."""

import json
import re
from dataclasses import dataclass, field

import yaml

from roost.domain.errors import InputError
from roost.policy.placeholders import placeholder_in_text

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 40
MAX_VALUES = 100_000
"""Counted with every alias expanded."""
_ESCAPE = re.compile(rb"(?i)(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\.")


@dataclass
class _Collection:
    anchor: str | None = None
    keys: set[str] | None = None
    children: int = 0
    values_before: int = 0


@dataclass
class _Survey:
    """Checks the parser's events before anything is built from them."""

    open: list[_Collection] = field(default_factory=lambda: [_Collection()])
    anchor_sizes: dict[str | None, int] = field(default_factory=dict)
    values: int = 0

    def see(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.CollectionEndEvent):
            closed = self.open.pop()
            self.anchor_sizes[closed.anchor] = self.values - closed.values_before
        elif isinstance(event, yaml.NodeEvent):
            self._check_key(event)
            self._count(event)

    def _check_key(self, event: yaml.NodeEvent) -> None:
        parent = self.open[-1]
        parent.children += 1
        if parent.keys is not None and parent.children % 2 and isinstance(event, yaml.ScalarEvent):
            if event.value in parent.keys and event.value != "<<":
                raise _refusal(event, f"{event.value[:60]!r} is given twice; keep one")
            parent.keys.add(event.value)

    def _count(self, event: yaml.NodeEvent) -> None:
        if isinstance(event, yaml.AliasEvent):
            if any(collection.anchor == event.anchor for collection in self.open):
                raise _refusal(event, "an alias refers to itself; write the value out")
            self.values += self.anchor_sizes.get(event.anchor, 1)
        else:
            if isinstance(event, yaml.CollectionStartEvent):
                keys = set[str]() if isinstance(event, yaml.MappingStartEvent) else None
                self.open.append(_Collection(event.anchor, keys, values_before=self.values))
            self.values += 1
        if len(self.open) > MAX_DEPTH + 1:
            raise _refusal(event, f"nested more than {MAX_DEPTH} deep; check the brackets")
        if self.values > MAX_VALUES:
            raise _refusal(event, f"more than {MAX_VALUES:,} values, counting aliases; use fewer")


def _refusal(event: yaml.Event, problem: str) -> InputError:
    return InputError(f"line {event.start_mark.line + 1 if event.start_mark else 1}: {problem}")


def _unpaired(escape: re.Match[bytes]) -> bytes:
    """JSON escapes an emoji as two surrogates, which YAML refuses."""
    return json.loads(b'"%s"' % escape[1].lower()).encode() if escape[1] else escape[0]


def _foreign_text(data: bytes, failing_line: int) -> str | None:
    """The parser stumbles on the line of a bare placeholder or a `//`, or on the next one."""
    lines = data.decode(errors="replace").splitlines()
    for index in range(max(failing_line - 2, 0), min(failing_line, len(lines))):
        if lines[index].lstrip().startswith(("//", "/*")):
            return f"line {index + 1}: a comment must begin with #; change it or remove it"
        if problem := placeholder_in_text(lines[index].partition(" #")[0]):
            return f"line {index + 1}: {problem}"
    return None


def read_documents(data: bytes) -> list[object]:
    """The documents that are not empty. The caller adds the file's name to an error."""
    if len(data) > MAX_BYTES:
        raise InputError("is larger than 1 MiB; give a file that holds only the configuration")
    if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
        data = _ESCAPE.sub(_unpaired, data)
    try:
        survey = _Survey()
        for event in yaml.parse(data, yaml.CSafeLoader):
            survey.see(event)
        return [each for each in yaml.load_all(data, yaml.CSafeLoader) if each is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(part for part in (error.context, error.problem) if part)[:200]
        if cause := _foreign_text(data, line):
            raise InputError(cause) from None
        raise InputError(
            f"line {line}: not valid YAML or JSON ({problem}); "
            "check the quotes and the indentation, which must be spaces"
        ) from None
    except yaml.YAMLError:
        raise InputError("is not text in UTF-8, or UTF-16 with a BOM; save it as UTF-8") from None
    except (ValueError, LookupError, AttributeError, RecursionError):
        # PyYAML lets these escape from a scalar that does not fit its tag, such as month 13.
        raise InputError("holds a number, date or tag that cannot be read; quote it") from None
