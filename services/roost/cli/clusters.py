"""`roost clusters`: the fleet at a glance."""

import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from roost.cli.db import DatabaseOptions
from roost.cli.options import Format, Output, with_groups
from roost.cli.pause import Signature
from roost.domain.durations import format_duration
from roost.runtime.terminal import note, print_json, print_table, say

if TYPE_CHECKING:
    from roost.store.status import ClusterView

app = typer.Typer()

_HEADERS = ("cluster", "mode", "heartbeat", "lag", "pods", "misplaced", "moving", "breaker", "note")


@app.callback(invoke_without_command=True)
@with_groups
def show(context: typer.Context, where: DatabaseOptions, output: Output = Format.TABLE) -> None:
    """Show each cluster's mode, freshness, lag, misplaced pods and breaker."""
    from roost.store.status import list_clusters

    if context.invoked_subcommand:
        # So that the database may be named before the subcommand too.
        context.default_map = {context.invoked_subcommand: asdict(where)}
        return
    views = where.run(lambda database: list_clusters(database, time.time()))
    if output is Format.JSON:
        print_json({"clusters": views})
    elif views:
        print_table(_HEADERS, map(_row, views))
    else:
        note("No cluster has joined yet. One joins when its watcher starts.")


@app.command()
@with_groups
def retire(
    name: Annotated[str, typer.Argument(help="The cluster's name in the fleet.")],
    where: DatabaseOptions,
    signature: Signature,
) -> None:
    """Stop serving a cluster and free its name. Its journal stays."""
    from roost.store.requests import Action, submit

    author = signature.author()
    where.run(lambda db: submit(db, Action.RETIRE, name, author, signature.reason, time.time()))
    say(f"Retired {name}. The next watcher to start under that name joins as a new cluster.")


def _row(view: "ClusterView") -> tuple[object, ...]:
    age_s = view.heartbeat_age_s
    return (
        view.name,
        view.mode,
        None if age_s is None else f"{format_duration(round(age_s))} ago",
        view.lag,
        view.pods,
        view.misplaced,
        view.moving,
        "open" if view.breaker_open else "closed",
        "; ".join(each.text for each in view.notes),
    )
