"""What the API server's refusals mean to a person."""

from collections.abc import Iterator
from contextlib import contextmanager

from roost.domain.errors import ForbiddenError, InputError, UnavailableError


class ApiError(UnavailableError):
    """The API server answered, but not with success."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _ForbiddenApiError(ApiError, ForbiddenError):
    pass


def refusal(status: int, said: str, doing: str) -> ApiError:
    """`doing` completes "cannot ...", as in "list pods"."""
    said = " ".join(said.split())[:400]
    if status == 401:
        cause = "the API server does not accept the credentials (401); log in again or renew them"
    elif status == 403:
        cause = f"{said or 'forbidden'}; grant this right with a ClusterRole and its binding"
    elif status == 429:
        cause = "the API server is throttling requests (429); try again later"
    else:
        cause = f"the API server answered {status} ({said}); check its address and its health"
    kind = _ForbiddenApiError if status == 403 else ApiError
    return kind(status, f"cannot {doing}: {cause}")


@contextmanager
def decoding() -> Iterator[None]:
    """Only what no API server would send fails here, such as an object without a name."""
    try:
        yield
    except InputError as error:
        raise UnavailableError(f"cannot read {error}") from None
