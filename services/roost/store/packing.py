"""A snapshot's stored form."""

import gzip

from roost.journal.snapshot import dump_state, load_state
from roost.journal.state import State


def pack_state(state: State) -> bytes:
    """For gzip's checksum only: a dump is compressed already."""
    return gzip.compress(dump_state(state), compresslevel=0, mtime=0)


def unpack_state(packed: bytes) -> State:
    return load_state(gzip.decompress(packed))
