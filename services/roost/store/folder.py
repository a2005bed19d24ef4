"""The folder of a SQLite database, in which only one rebalancer may work."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roost.domain.errors import InputError
from roost.store.address import Address, SqliteAddress


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make the folder {folder}: {error.strerror}; choose another --data-dir"
        ) from None


@contextmanager
def sole_writer(address: Address) -> Iterator[None]:
    """The system drops the lock when its process ends, even by SIGKILL."""
    if not isinstance(address, SqliteAddress):
        yield
        return
    make_folder(address.path.parent)
    try:
        file = address.path.with_name(f"{address.path.name}.lock").open("a")
    except OSError as error:
        raise InputError(
            f"cannot write in {address.path.parent}: {error.strerror}; choose another --data-dir"
        ) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another roost is running on {address}; stop it, or choose another --data-dir"
            ) from None
        yield


def is_abandoned(address: Address) -> bool:
    """Whether it is certain that no roost runs on it. A last report looks fresh for a while."""
    if not (isinstance(address, SqliteAddress) and address.path.exists()):
        return isinstance(address, SqliteAddress)
    try:
        with sole_writer(address):
            return True
    except InputError:
        return False
