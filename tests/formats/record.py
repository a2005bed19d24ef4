"""Write this release's samples: `python -m tests.formats.record`, once, just before a release.

The folder of a release that has been published must never change again.
"""

import asyncio
import gzip
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from roost import __version__
from roost.audit.archive import export_journal
from roost.audit.times import Span
from roost.bus.codec import encode
from roost.domain.commands import CommandMessage
from roost.domain.events import MESSAGE_VERSION, EventMessage
from roost.journal.entries import Entry
from roost.journal.state import Book
from roost.store.address import SqliteAddress
from roost.store.requests import Action, submit
from roost.store.schema import open_database
from roost.store.status import Mode
from tests.formats.examples import defaults, examples
from tests.formats.simulated import record_simulated
from tests.rebalancer.fleet import Fleet
from tests.support.hub import configured

CLUSTER = "prod"
STORED_TYPES = (EventMessage, CommandMessage, Entry, Book)
ENDS = ["landed", "missed"]
"""Of the first two moves. A third is still open."""


def one_at_a_time(*_):
    return configured(max_in_flight=1)


async def record_history(database):
    async with Fleet(database) as fleet:
        edge = await fleet.join(CLUSTER, "api", "cache", "web")
        edge.skew_s = 0  # before its first message
        async with fleet.rebalancer(one_at_a_time, snapshot_entries=1):
            await edge.carry_out(await edge.command(1))
            second = await edge.command(2)
            await submit(database, Action.PAUSE, CLUSTER, "on-call", "a drill", time.time())
            await fleet.until_status(CLUSTER, lambda view: view.mode is Mode.PAUSED)
            await edge.carry_out(second, landing="away")
            await fleet.until_states(*ENDS)
            await submit(database, Action.RESUME, CLUSTER, "on-call", "", time.time())
            await edge.command(3)


async def dumped(write):
    """As SQL, a new database that `write` has filled."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "roost.db")
        async with open_database(SqliteAddress(path), migrate=True) as database:
            await write(database)
        with closing(sqlite3.connect(path)) as connection:
            return "".join(f"{line}\n" for line in connection.iterdump()).encode()


async def write_databases(folder):
    async def history(database):
        await record_history(database)
        with (folder / "journal.jsonl.gz").open("wb") as file:
            await export_journal(database, CLUSTER, Span(), file)

    (folder / "roost.sql").write_bytes(await dumped(history))
    recording = folder.with_name("journals") / f"{__version__}.sql.gz"
    recording.write_bytes(gzip.compress(await dumped(record_simulated), mtime=0))


def write_lines(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))


def main():
    folder = Path(__file__).with_name(__version__)
    folder.mkdir(exist_ok=True)
    for name, kind in (("events", EventMessage), ("commands", CommandMessage)):
        messages = [replace(each, version=MESSAGE_VERSION) for each in examples(kind)]
        write_lines(folder / f"{name}.jsonl", map(encode, messages))
    write_lines(folder / "entries.jsonl", map(msgspec.json.encode, examples(Entry)))
    write_lines(folder / "defaults.json", [json.dumps(defaults(*STORED_TYPES), indent=1).encode()])
    asyncio.run(write_databases(folder))


if __name__ == "__main__":
    main()
