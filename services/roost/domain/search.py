"""Search in a list: a literal piece of one field, whatever the case of its ASCII letters."""

import string

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def folded(text: str) -> str:
    """Only ASCII, since the two databases disagree on the case of other letters."""
    return text.translate(_LOWER)


def sought(search: str | None) -> str:
    """Empty where everything matches."""
    return folded((search or "").strip())


def matches(search: str | None, *fields: str | None) -> bool:
    text = sought(search)
    return not text or any(text in folded(field) for field in fields if field)
