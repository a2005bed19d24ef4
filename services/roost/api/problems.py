"""Every failure as one JSON shape, with its cause."""

from typing import Any

import msgspec
import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException

from roost.api.scoping import scope_of
from roost.domain.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    RoostError,
    UnavailableError,
)

log = structlog.get_logger()


class Problem(msgspec.Struct):
    status: int
    detail: str


def answer_failure(request: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    headers: dict[str, str] = {}
    detail = str(error)
    match error:
        case HTTPException():
            status, detail, headers = error.status_code, _cause(error), error.headers or {}
        case NotFoundError():
            status = 404
        case InputError():
            status = 400
        case ConflictError():
            status = 409
        case UnicodeDecodeError():
            status, detail = 400, "the request is not UTF-8"
        case UnavailableError():
            status, headers = 503, {"Retry-After": "5"}
        case _:
            log.error("request failed", path=request.scope["path"], exc_info=error)
            status = 500
            if not isinstance(error, RoostError):
                detail = "roost failed; its log has the cause"
    problem = scope_of(request).veil(Problem(status, detail))
    return Response(problem, status_code=status, headers=headers, media_type="application/json")


def _cause(error: HTTPException) -> str:
    if not isinstance(error.extra, list):
        return error.detail
    faults = (f"{fault.get('key', 'body')}: {fault['message']}" for fault in error.extra)
    return "; ".join(faults)
