"""Pages and their cursors. A cursor is the last row's sort key, so new rows never shift a page."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Annotated, TypeVar

import msgspec
from litestar.params import QueryParameter

from roost.domain.errors import InputError

DEFAULT_PAGE = 100
MAX_PAGE = 1000

Limit = Annotated[int, QueryParameter(ge=1, le=MAX_PAGE, description="The most rows in a page.")]
Cursor = Annotated[str | None, QueryParameter(description="The `next` of the page before.")]
Search = Annotated[
    str | None, QueryParameter(description="Only rows that hold this literal text, in any case.")
]

Key = TypeVar("Key", bound=tuple[object, ...])


def write_cursor(key: tuple[object, ...] | None) -> str | None:
    return urlsafe_b64encode(msgspec.json.encode(key)).decode().rstrip("=") if key else None


def read_cursor(cursor: str | None, shape: type[Key]) -> Key | None:
    if not cursor:
        return None
    try:
        key = msgspec.json.decode(urlsafe_b64decode(f"{cursor}=="), type=shape)
        if not any("\0" in str(part) for part in key):
            return key
    except ValueError:
        pass
    raise InputError("cursor is not the `next` of a page of this route; start again without it")
