"""Secrets that are mounted as files."""

from pathlib import Path

from roost.domain.errors import InputError


def read_secret(path: Path, option: str) -> str:
    """The file's text without the line end that an editor or `echo` adds."""
    try:
        secret = path.read_text(encoding="utf-8-sig").strip("\r\n")
    except OSError as error:
        # The path is not repeated: the secret itself may have been typed in its place.
        raise InputError(f"cannot read {option} ({error.strerror}): check the path") from None
    except UnicodeDecodeError:
        raise InputError(f"{option} is not UTF-8 text: save it as UTF-8") from None
    if "\0" in secret:  # UTF-16 without its mark. A C library would stop reading there.
        raise InputError(f"{option} is not UTF-8 text: save it as UTF-8")
    if not secret:
        raise InputError(f"{option} is empty: put the secret in it")
    return secret
