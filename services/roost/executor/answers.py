"""What each answer of the Eviction API means."""

import msgspec

from roost.domain.events import Result
from roost.domain.reasons import Reason
from roost.domain.value import Value

_THROTTLE_S = 5.0
_MAX_THROTTLE_S = 60.0
_TAKEN_OVER = {
    429: "Eviction triggered evacuation",
    500: "will be rolled by the Strimzi Cluster Operator",
}
"""How KubeVirt and Strimzi's Drain Cleaner say that they will remove the pod themselves."""


class Answer(Value, frozen=True):
    result: Result
    reason: str = ""
    detail: str = ""
    retry_after_s: float | None = None


class _Cause(Value, frozen=True):
    reason: str = ""
    message: str = ""


class _Details(Value, frozen=True, rename="camel"):
    kind: str = ""
    causes: tuple[_Cause, ...] = ()
    retry_after_seconds: int | None = None


class _Status(Value, frozen=True):
    message: str = ""
    details: _Details = _Details()


def interpret(code: int, body: bytes, retry_after: str = "") -> Answer:
    if 200 <= code < 300:
        return Answer(Result.EVICTED)
    try:
        status = msgspec.json.decode(body, type=_Status)
    except (msgspec.DecodeError, UnicodeDecodeError):
        status = _Status(body.decode(errors="replace").strip())
    causes = {cause.reason: cause.message for cause in status.details.causes}
    said = f"the API server answered {code}: {status.message}"

    if code in _TAKEN_OVER and _TAKEN_OVER[code] in status.message:
        # Asked for or not, the pod is on its way out, and must count as such.
        return Answer(Result.IN_BACKGROUND, detail=said)
    if "DisruptionBudget" in causes or (code == 403 and _names_budget(status)):
        detail = causes.get("DisruptionBudget") or said
        return Answer(Result.REFUSED, Reason.BUDGET, detail, status.details.retry_after_seconds)
    if code == 429:
        wait_s = min(float(retry_after), _MAX_THROTTLE_S) if retry_after.isdecimal() else None
        return Answer(Result.REFUSED, Reason.THROTTLED, said, wait_s or _THROTTLE_S)
    if "NamespaceTerminating" in causes or (code == 404 and not _names_budget(status)):
        return Answer(Result.SUPERSEDED, detail=said)
    if code == 500 and "more than one PodDisruptionBudget" in status.message:
        return Answer(Result.REFUSED, Reason.OVERLAPPING_BUDGETS, said)
    if code in (401, 403):
        return Answer(Result.REFUSED, Reason.FORBIDDEN, said)
    return Answer(Result.UNKNOWN if code >= 500 else Result.REFUSED, Reason.API_ERROR, said)


def _names_budget(status: _Status) -> bool:
    return status.details.kind.lower().startswith("poddisruptionbudget")
