"""The cure for a book that was kept by a clock far ahead of the true one."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from roost.journal.state import Book

_DATED = (
    *("breaker", "operations", "open", "evictions", "failures", "refusals", "landings"),
    *("upsets", "distrust", "looks", "proposals", "consents", "vetoes", "orders", "stays"),
)
_MOMENTS = ("at", "until", "since", "not_before")
_ENDINGS = ("_at", "_until")


def redate(book: Book, now: float, by_s: float) -> None:
    """What is left of each wait stays as it was. Moments from before the leap stay too."""

    def moment(at: float) -> float:
        return max(at - by_s, 0.0) if at > now + by_s / 2 else at

    def walk(name: str, value: Any) -> Any:
        if isinstance(value, msgspec.Struct) and name != "pod":
            return replace(value, **{key: walk(key, each) for key, each in asdict(value).items()})
        if isinstance(value, dict):
            return {key: walk("", each) for key, each in value.items()}
        dated = isinstance(value, int | float) and (name in _MOMENTS or name.endswith(_ENDINGS))
        return moment(value) if dated else value

    for name in _DATED:
        setattr(book, name, walk(name, getattr(book, name)))
    book.usable_since = {node: moment(at) for node, at in book.usable_since.items()}
