"""Facts as they are stored: consecutive ones share a row, compressed and without their hashes."""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from roost.domain.events import Deleted, Upserted
from roost.store.chain import Link, chain_hash
from roost.store.run_dictionary import DICTIONARY

FACT_TYPES = frozenset({Upserted.__name__, Deleted.__name__})
LONGEST_RUN = 256
"""Readers look this far back for the run that holds an entry, so it can never be lowered."""
CHECK_BYTES = 8
_RAW_DEFLATE = -15
_LEVEL = 2
_SUBJECT = re.compile(r'"kind":"\w+","\w+":"[^"]*"')


class Run(NamedTuple):
    seq: int
    """Of its first entry."""
    previous: bytes
    """The hash that the first entry follows."""
    checks: bytes
    """For each entry, the start of its hash and its `subject_tag`."""
    entries: bytes
    """A line each, deflated."""

    @property
    def seqs(self) -> range:
        return range(self.seq, self.seq + len(self.checks) // CHECK_BYTES)


class _Change(msgspec.Struct):
    type: str


class _Heading(msgspec.Struct):
    at: float
    change: _Change


_read_heading = msgspec.json.Decoder(_Heading).decode


def subject_tag(text: str) -> bytes:
    """Stands for the first object that a text names, as in `"kind":"Node","name":"a"`."""
    subject = _SUBJECT.search(text)
    return zlib.crc32(subject[0].encode() if subject else b"").to_bytes(4)


def split(previous: str, links: Sequence[Link]) -> tuple[list[Link], list[Run]]:
    """The entries that get a row each, and the runs of the others. They follow `previous`."""
    single, runs = [], []
    # An imported entry may have been written on several lines.
    for packs, group in groupby(links, lambda x: x.type in FACT_TYPES and "\n" not in x.entry):
        alike = list(group)
        if not packs:
            single += alike
        else:
            for start in range(0, len(alike), LONGEST_RUN):
                before = alike[start - 1].hash if start else previous
                runs.append(pack(before, alike[start : start + LONGEST_RUN]))
        previous = alike[-1].hash
    return single, runs


def pack(previous: str, links: Sequence[Link]) -> Run:
    packer = zlib.compressobj(_LEVEL, wbits=_RAW_DEFLATE, zdict=DICTIONARY)
    entries = packer.compress("\n".join([link.entry for link in links]).encode()) + packer.flush()
    checks = b"".join([_check(link.hash, link.entry) for link in links])
    return Run(links[0].seq, bytes.fromhex(previous), checks, entries)


def unpack(run: Run) -> Iterator[Link]:
    """An entry that fails its check comes without a hash, for `checked_entries` to name it."""
    digest, texts = run.previous.hex(), _texts(run)
    for index, (seq, text) in enumerate(zip(run.seqs, texts, strict=False)):
        digest = chain_hash(digest, seq, text)
        stored = run.checks[index * CHECK_BYTES : (index + 1) * CHECK_BYTES]
        try:
            heading = _read_heading(text)
        except msgspec.DecodeError:
            yield Link(seq, 0, "", text, "")
        else:
            whole = stored == _check(digest, text)
            yield Link(seq, heading.at, heading.change.type, text, digest if whole else "")


def _texts(run: Run) -> list[str]:
    try:
        lines = zlib.decompressobj(_RAW_DEFLATE, DICTIONARY).decompress(run.entries)
    except zlib.error:
        lines = b""
    return lines.decode(errors="replace").split("\n")


def _check(digest: str, text: str) -> bytes:
    return bytes.fromhex(digest[:8]) + subject_tag(text)
