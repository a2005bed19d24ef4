"""What a report costs on a large database. Its rows are made up, and its chain is not sound.

python -m benchmarks.report FOLDER [--database postgresql://...]
"""

import asyncio
import random
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import msgspec
import typer
from sqlalchemy import Table, insert

from benchmarks.measure import expect
from roost.audit.report.compiling import compile_report
from roost.audit.report.span import report_span
from roost.domain.moves import Hold
from roost.domain.scope import EVERYTHING
from roost.journal.entries import PLANNER_VERSION, Entry, Round
from roost.runtime.terminal import say
from roost.store import tables
from roost.store.address import locate
from roost.store.database import Database
from roost.store.schema import open_database

CLUSTERS = ("prod-eu", "prod-us", "staging")
ENTRIES, MOVES = 500_000, 50_000
"""Of each cluster, in a week."""
_WEEK_S = 7 * 86400 - 3600
_ROUND_EVERY = 20
_FILLING = "x" * 500
_STATES = {"landed": 90, "refused": 4, "superseded": 3, "missed": 2, "stuck": 1}
_REASONS = {"pdb": 30, "no-room": 20, "waiting": 15, "would-not-land": 8, "running-job": 3}
_STRATEGIES = {"RemovePodsViolatingNodeAffinity": 5, "BalanceZones": 3, "RemoveDuplicates": 1}

Row = dict[str, object]


def _one_of(chance: random.Random, weights: dict[str, int]) -> str:
    return chance.choices(list(weights), list(weights.values()))[0]


def _workload(chance: random.Random) -> tuple[str, str]:
    namespace = f"team-{int(chance.expovariate(1 / 30)):03}"
    return namespace, f"{namespace}/Deployment/app-{chance.randrange(20)}"


def _entries(chance: random.Random, cluster: str, start: float) -> Iterator[Row]:
    for seq in range(1, ENTRIES + 1):
        at, kind, text = start + seq * _WEEK_S / ENTRIES, "Upserted", _FILLING
        if seq % _ROUND_EVERY == 0:
            (namespace, workload), reason = _workload(chance), _one_of(chance, _REASONS)
            hold = Hold(str(seq), namespace, f"pod-{seq}", "a", workload, "", reason, "it waits")
            round_ = Entry(at, Round(PLANNER_VERSION, held=(hold,)))
            kind, text = "Round", msgspec.json.encode(round_).decode()
        yield {"cluster": cluster, "seq": seq, "at": at, "type": kind, "entry": text, "hash": ""}


def _moves(chance: random.Random, cluster: str, start: float) -> Iterator[Row]:
    moments = (chance.gauss(chance.randrange(7) + 0.5, 0.15) % 7 / 7 for _ in range(MOVES))
    for number, share in enumerate(sorted(moments)):
        (namespace, workload), state = _workload(chance), _one_of(chance, _STATES)
        at, seq = start + share * _WEEK_S, int(share * ENTRIES) + 2
        yield {
            **dict.fromkeys(("id", "pod", "pod_uid", "operation", "replacement"), str(number)),
            **dict.fromkeys(("round_seq", "outcome_seq", "changed_seq"), seq),
            "cluster": cluster,
            "namespace": namespace,
            "workload": workload,
            "state": state,
            "strategy": _one_of(chance, _STRATEGIES),
            "detail": "",
            "move": _FILLING * 2,
            "opened_at": at,
            "ended_at": at + chance.uniform(3, 30),
            "evicted_at": None if state == "refused" else at + 1,
            "downtime": "add a replica" if chance.random() < 0.02 else None,
        }


async def _insert(database: Database, table: Table, rows: Iterable[Row]) -> None:
    left = iter(rows)
    while batch := list(islice(left, 10_000)):
        async with database.write() as connection:
            await connection.execute(insert(table), batch)


async def _measure(folder: Path, url: str | None) -> None:
    chance, now = random.Random(1), time.time()
    async with open_database(locate(url, folder), migrate=True) as database:
        for name in CLUSTERS:
            head = {"name": name, "head_seq": ENTRIES, "head_hash": "", "head_at": now}
            await _insert(database, tables.clusters, [head])
            await _insert(database, tables.journal, _entries(chance, name, now - _WEEK_S))
            await _insert(database, tables.moves, _moves(chance, name, now - _WEEK_S))
        started, span = time.monotonic(), report_span(None, None, now)
        report = await compile_report(database, CLUSTERS, EVERYTHING, span, now)
        expect("moves", report.totals.moves, len(CLUSTERS) * MOVES)
        say(f"{time.monotonic() - started:.1f} s: {report.summary}")


def main(folder: Path, database: str | None = None) -> None:
    """Fill an empty database, which stays, and report on it."""
    asyncio.run(_measure(folder, database))


if __name__ == "__main__":
    typer.run(main)
