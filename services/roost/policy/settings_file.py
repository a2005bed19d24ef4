"""Reads one settings file: what it sets for a cluster, over the options."""

from collections.abc import Callable
from typing import Any, Literal

from roost.domain.durations import parse_rate
from roost.domain.errors import InputError
from roost.domain.provenance import FROM_FILES
from roost.domain.settings import Approval
from roost.domain.windows import parse_windows
from roost.policy.documents import read_documents
from roost.policy.scheduler_config import scheduler_config_of
from roost.policy.schema import FieldError, Section, at, read_section
from roost.scheduling.config import SchedulerConfig

ALWAYS = "always"
DEFAULT_SCHEDULER = "default"
_SCHEDULER_HEAD = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
}

Layer = dict[str, Any]
"""By key of the file, the value as `Configured` holds it."""


class _File(Section, frozen=True):
    rate: Any = None
    window: str | tuple[str, ...] | None = None
    scheduler_config: Any = None
    surge: bool | None = None
    approval: Literal["auto", "manual"] | None = None


def read_layer(data: bytes, read_scheduler: Callable[[str], SchedulerConfig]) -> Layer:
    """`read_scheduler` takes a path that the file names. The caller names the file in an error."""
    document = _only_mapping(data)
    file, layer = read_section(document, _File), Layer()
    # Elsewhere null means left out, but here that could loosen a limit that was half written.
    if blank := [key for key in FROM_FILES if key in document and document[key] is None]:
        raise FieldError(blank[0], "has no value; give one, or remove the key")
    if file.rate is not None:
        with at("rate"):
            layer["rate"] = parse_rate(str(file.rate))
    if file.window is not None:
        with at("window"):
            layer["window"] = _windows(file.window)
    if file.scheduler_config is not None:
        with at("schedulerConfig"):
            layer["schedulerConfig"] = _scheduler(file.scheduler_config, read_scheduler)
    if file.surge is not None:
        layer["surge"] = file.surge
    if file.approval is not None:
        layer["approval"] = Approval(file.approval)
    return layer


def _only_mapping(data: bytes) -> dict[object, object]:
    match read_documents(data):
        case []:
            raise InputError("is empty; write {} to set nothing")
        case [{"kind": str(kind)}]:
            raise InputError(
                f"is a {kind[:60]}, not settings; keep other files in a folder of their own"
            )
        case [dict(document)]:
            return document
    raise InputError(f"must be one mapping, with any of the keys {', '.join(FROM_FILES)}")


def _windows(given: str | tuple[str, ...]) -> tuple[str, ...]:
    text = given if isinstance(given, str) else "; ".join(given)
    if text.strip().lower() == ALWAYS:
        return ()
    if not text.strip():
        raise InputError(f"is empty; write {ALWAYS} for no window")
    parse_windows(text)
    return (text.strip(),)


def _scheduler(given: object, read: Callable[[str], SchedulerConfig]) -> SchedulerConfig:
    if isinstance(given, dict):
        return scheduler_config_of(_SCHEDULER_HEAD | given)
    if not isinstance(given, str) or not given.isprintable() or not given.strip():
        raise InputError(
            f"give a KubeSchedulerConfiguration, a path to one, or {DEFAULT_SCHEDULER}"
        )
    return SchedulerConfig() if given == DEFAULT_SCHEDULER else read(given)
