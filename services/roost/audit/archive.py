"""A range of one journal as a file: gzipped JSON lines.

The first line names the cluster and holds the state where the range starts, each further line is
a row of the journal, and the last is the SHA-256 of all the lines before it.
"""

import gzip
import zlib
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from roost.audit.times import Span
from roost.audit.walk import Walk, nothing_recorded
from roost.bus.topics import check_cluster_name
from roost.domain.errors import InputError
from roost.journal.snapshot import dump_state, load_state
from roost.journal.state import State
from roost.store.chain import Head, Link
from roost.store.database import Database
from roost.store.history import DamagedJournalError
from roost.store.imports import store_journal
from roost.store.packing import pack_state

FORMAT = "roost-journal/1"
MAX_LINE_BYTES = 128 << 20
MAX_STATE_BYTES = 1 << 30
MAX_FILE_BYTES = 2 << 30
MAX_UNPACKED_BYTES = 32 << 30
_PAGE = 2000
_CHUNK_BYTES = 16 << 20
_LAST_TIME = 1e11


class _Header(msgspec.Struct):
    format: str
    cluster: str
    base: Head
    state: bytes


class _Trailer(msgspec.Struct):
    sha256: str


class Contents(NamedTuple):
    """The entries after `base`, up to `head`."""

    cluster: str
    base: Head
    head: Head


_encode = msgspec.json.Encoder().encode
_decode_line = msgspec.json.Decoder(Link | _Trailer).decode


async def export_journal(database: Database, cluster: str, span: Span, file: IO[bytes]) -> Contents:
    """Write the entries in `span`, after the state that they start from."""
    digest, base = sha256(), None
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:

        def write(*values: object) -> None:
            lines = b"".join(_encode(value) + b"\n" for value in values)
            digest.update(lines)
            packed.write(lines)
            if packed.tell() > MAX_UNPACKED_BYTES or file.tell() > MAX_FILE_BYTES:
                raise InputError("that range is too large to import again; export a shorter one")

        async with database.read() as connection:
            walk = await Walk.start(connection, cluster, span.since)
            async for page in walk.pages(connection, until=span.until):
                for link, _ in walk.through(page):
                    if base is None and span.started(link.at):
                        base = walk.head
                        write(_Header(FORMAT, cluster, base, dump_state(walk.state)))
                if base is not None:
                    write(*(link for link in page if link.seq > base.seq))
        if base is None:
            raise nothing_recorded(cluster)
        write(_Trailer(digest.hexdigest()))
    return Contents(cluster, base, walk.head)


def check_archive(path: Path) -> Contents:
    """Read the whole file, and raise `InputError` unless it is sound."""
    reader = _Reader(path)
    for _ in reader.pages():
        pass
    return Contents(reader.walk.cluster, reader.base, reader.walk.head)


async def import_journal(database: Database, path: Path, cluster: str) -> None:
    """Store the file's journal under the name `cluster`, which must be new."""
    reader = _Reader(path)
    packed = pack_state(reader.walk.state)
    await store_journal(database, cluster, reader.base, packed, reader.pages())


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._digest = path, sha256()
        self._lines = self._read_lines()
        header = self._header(next(self._lines, b""))
        self.base = header.base
        state = self._state(header.state) if header.base.seq else State()
        self.walk = Walk(check_cluster_name(header.cluster), state, header.base)

    def pages(self) -> Iterator[list[Link]]:
        links = self._links()
        while page := list(islice(links, _PAGE)):
            try:
                for link, entry in self.walk.through(page):
                    earliest = 0 if entry.sets_time_back else self.walk.head.at
                    if not earliest <= link.at < _LAST_TIME:
                        raise self._refused(f"entry {link.seq} has an impossible time")
            except DamagedJournalError:
                raise self._refused(
                    f"entry {self.walk.head.seq + 1} is missing or changed"
                ) from None
            yield page

    def _links(self) -> Iterator[Link]:
        for line in self._lines:
            try:
                row = _decode_line(line)
            except (ValueError, RecursionError):
                raise self._refused("one of its lines is damaged") from None
            if isinstance(row, _Trailer):
                if row.sha256 != self._digest.hexdigest() or next(self._lines, None):
                    raise self._refused("it was edited, for its checksum does not match")
                return
            self._digest.update(line)
            yield row
        raise self._refused("it is cut off")

    def _header(self, line: bytes) -> _Header:
        self._digest.update(line)
        try:
            header = msgspec.json.decode(line, type=_Header)
        except (ValueError, RecursionError):
            raise self._refused("it is not a journal") from None
        if header.format != FORMAT:
            raise InputError(f"{self._path} has the format {header.format[:40]!r}; upgrade roost")
        seq, digest, at = header.base
        sound = 0 < seq < 2**62 and 0 <= at < _LAST_TIME and digest.isalnum()
        if not sound and header.base != Head():
            raise self._refused("its first line is damaged")
        return header

    def _state(self, data: bytes) -> State:
        try:
            inflater, size, rest = zlib.decompressobj(), 0, data
            while rest:
                size += len(inflater.decompress(rest, _CHUNK_BYTES))
                rest = b"" if inflater.eof else inflater.unconsumed_tail
                if size > MAX_STATE_BYTES:
                    raise self._too_large("its snapshot", MAX_STATE_BYTES)
            return load_state(data)
        except (zlib.error, ValueError, IndexError, RecursionError):
            raise self._refused("its snapshot is damaged") from None

    def _read_lines(self) -> Iterator[bytes]:
        try:
            if not self._path.is_file() and self._path.exists():
                raise InputError(f"{self._path} is a folder or a pipe; name an exported file")
            if self._path.stat().st_size > MAX_FILE_BYTES:
                raise self._too_large("the file", MAX_FILE_BYTES)
            with gzip.open(self._path) as file:
                size = 0
                while line := file.readline(MAX_LINE_BYTES + 1):
                    size += len(line)
                    if len(line) > MAX_LINE_BYTES:
                        raise self._too_large("a line", MAX_LINE_BYTES)
                    if size > MAX_UNPACKED_BYTES:
                        raise self._too_large("its content", MAX_UNPACKED_BYTES)
                    yield line
        except EOFError:
            raise self._refused("it is cut off") from None
        except (gzip.BadGzipFile, zlib.error):
            raise self._refused("it is not gzip, or is damaged") from None
        except OSError as error:
            raise InputError(f"cannot read {self._path}: {error.strerror}") from None

    def _refused(self, why: str) -> InputError:
        return InputError(f"cannot import {self._path}: {why}; make it with `roost journal export`")

    def _too_large(self, what: str, limit: int) -> InputError:
        return InputError(
            f"cannot import {self._path}: {what} is over {limit >> 20:,} MiB; "
            "export a shorter range"
        )
