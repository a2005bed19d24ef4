"""The journal's stored form, in which each entry's hash covers all the entries before it."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

import msgspec

from roost.journal.entries import Entry

GENESIS = "0" * 64

_encode = msgspec.json.Encoder().encode
decode_entry = msgspec.json.Decoder(Entry).decode


class Head(NamedTuple):
    """The last entry of a journal."""

    seq: int = 0
    hash: str = GENESIS
    at: float = 0


class Link(NamedTuple):
    """One row of the journal."""

    seq: int
    at: float
    type: str
    entry: str
    hash: str

    @property
    def head(self) -> Head:
        return Head(self.seq, self.hash, self.at)


def chain_hash(previous: str, seq: int, entry: str) -> str:
    return sha256(f"{previous}\n{seq}\n{entry}".encode()).hexdigest()


def extend(head: Head, entries: Iterable[Entry]) -> list[Link]:
    """The rows that append `entries` after `head`."""
    seq, digest, at = head
    links = []
    for entry in entries:
        if entry.at < at and not entry.sets_time_back:
            raise ValueError(f"entry {seq + 1} goes back in time, from {at} to {entry.at}")
        seq, at, text = seq + 1, entry.at, _encode(entry).decode()
        digest = chain_hash(digest, seq, text)
        links.append(Link(seq, at, type(entry.change).__name__, text, digest))
    return links
