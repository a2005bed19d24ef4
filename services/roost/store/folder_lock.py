"""Keeps a second rebalancer off a SQLite file, which has no consumer group to share it out."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from roost.domain.errors import InputError
from roost.store.address import Address, SqliteAddress
from roost.store.schema import make_folder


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
