"""`roost history`."""

import csv
import sys
import time
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import msgspec

from roost.audit.times import format_time
from roost.cli.db import DatabaseOptions
from roost.cli.options import OnlyCluster, OnlyNamespace, Search, option, plain_name, with_groups
from roost.cli.recorded import Period
from roost.domain.moves import MoveState
from roost.domain.orders import MOVE
from roost.runtime.terminal import note, print_json, print_table, printable, say

if TYPE_CHECKING:
    from roost.store.database import Database
    from roost.store.queries import MoveView
    from roost.store.queries_operations import NodeOperation
    from roost.store.queries_proposals import ProposalView

_FORMULA_STARTS = ("=", "+", "-", "@")


class Listing(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


@with_groups
def command(
    where: DatabaseOptions,
    period: Period,
    cluster: OnlyCluster = None,
    namespace: OnlyNamespace = None,
    workload: Annotated[
        str | None,
        option("--workload", "Only this one: web, or shop/Deployment/web.", callback=plain_name),
    ] = None,
    node: Annotated[
        str | None, option("--node", "Only what concerns this node.", callback=plain_name)
    ] = None,
    state: Annotated[
        list[MoveState] | None,
        option("--state", "Only moves in this state. May be repeated.", case_sensitive=False),
    ] = None,
    operation: Annotated[
        str | None,
        option("--operation", "Only this operation, by the start of its id.", callback=plain_name),
    ] = None,
    search: Search = None,
    limit: Annotated[
        int | None, option("--limit", "Only this many of the latest.", min=1, max=10**9)
    ] = None,
    output: Annotated[
        Listing, option("--output", "The output's format.", "-o", case_sensitive=False)
    ] = Listing.TABLE,
) -> None:
    """List the recorded moves, operations on whole nodes and vetoes, oldest first."""
    from roost.store.queries import MoveFilter, list_moves
    from roost.store.queries_operations import list_operations
    from roost.store.queries_proposals import list_vetoes

    wanted = MoveFilter(
        cluster, namespace, workload, node, state or (), *period.span(), operation, search
    )

    async def read(
        database: "Database",
    ) -> tuple[list["MoveView"], list["NodeOperation"], list["ProposalView"]]:
        moves, _ = await list_moves(database, wanted, limit)
        operations, _ = await list_operations(database, wanted, limit)
        vetoes = await list_vetoes(database, wanted, time.time(), limit)
        return moves[::-1], operations[::-1], vetoes[::-1]

    moves, operations, vetoes = where.run(read)
    if output is Listing.JSON:
        print_json({"moves": moves, "operations": operations, "vetoes": vetoes})
    elif output is Listing.CSV:
        _print_csv(moves)
    elif moves or operations or vetoes:
        _print_tables(moves, operations)
        if vetoes and (moves or operations):
            say()
        _print_vetoes(vetoes)
    elif wanted != MoveFilter():
        note("No recorded move matches these filters.")
    else:
        note("No move is on record. A dry run opens none; `roost plan` lists what would move.")


def _print_tables(moves: Sequence["MoveView"], operations: Sequence["NodeOperation"]) -> None:
    if moves:
        print_moves(moves)
    if moves and operations:
        say()
    if operations:
        print_table(
            ["opened", "operation", "cluster", "strategy", "state", "evicted", "goal"],
            [
                (
                    format_time(each.opened_at),
                    each.id,
                    each.cluster,
                    each.strategy,
                    f"{each.state}{_decider(each)}",
                    f"{each.evicted}/{each.planned_moves}"
                    if each.evicted or each.planned_moves
                    else None,
                    f"{each.goal}: {each.detail}" if each.detail else each.goal,
                )
                for each in operations
            ],
        )


def _print_vetoes(vetoed: Sequence["ProposalView"]) -> None:
    rows = [
        (format_time(veto.at), each.id, each.cluster, veto.by, format_time(veto.until), each.goal)
        for each in vetoed
        if (veto := each.veto)
    ]
    if rows:
        print_table(["vetoed", "proposal", "cluster", "by", "until", "goal"], rows)


def _decider(it: "MoveView | NodeOperation") -> str:
    verb = "ordered" if it.strategy == MOVE else "approved"
    return f", {verb} by {it.decided_by}" if it.decided_by else ""


def print_moves(moves: Sequence["MoveView"]) -> None:
    print_table(
        ["opened", "id", "cluster", "pod", "from", "to", "state"],
        [
            (
                format_time(move.opened_at),
                move.id,
                move.cluster,
                f"{move.namespace}/{move.pod}",
                move.from_,
                move.to,
                _state(move),
            )
            for move in moves
        ],
    )


def _state(move: "MoveView") -> str:
    place = "" if move.landed_on in (None, move.to) else f" on {move.landed_on}"
    if move.ended_at and not move.evicted_at:
        way = " (surge given up)" if move.released_at else ""
    else:
        way = " (surge)" if move.surge else " (downtime)" if move.downtime else ""
    return f"{move.state}{place}{way}{_decider(move)}"


def _print_csv(moves: Sequence["MoveView"]) -> None:
    from roost.store.queries import MoveView

    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(MoveView.__struct_encode_fields__)
    writer.writerows(map(_cell, msgspec.to_builtins(move).values()) for move in moves)


def _cell(value: str | bool | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(str(value).lower() if isinstance(value, bool) else value or "")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
