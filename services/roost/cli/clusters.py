"""`roost clusters`: the fleet at a glance."""

import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from roost.cli.db import DatabaseOptions
from roost.cli.options import Format, Output, Search, with_groups
from roost.cli.pause import Signature
from roost.domain.durations import format_duration
from roost.runtime.terminal import note, print_json, print_table, say

if TYPE_CHECKING:
    from roost.store.status import ClusterView

app = typer.Typer()

_HEADERS = (
    *("cluster", "mode", "heartbeat", "lag", "pods", "misplaced", "moving", "breaker"),
    *("condition", "note"),
)
Name = Annotated[str, typer.Argument(help="The cluster's name in the fleet.")]


@app.callback(invoke_without_command=True)
@with_groups
def fleet(
    context: typer.Context,
    where: DatabaseOptions,
    search: Search = None,
    output: Output = Format.TABLE,
) -> None:
    """Show each cluster's mode, counts and condition, and what there is to know about it."""
    from roost.store.status import list_clusters

    if context.invoked_subcommand:
        # So that the database may be named before the subcommand too.
        context.default_map = {context.invoked_subcommand: asdict(where) | {"output": output.value}}
        return
    views = where.run(lambda database: list_clusters(database, time.time()))
    found = [view for view in views if view.matches(search)]
    if output is Format.JSON:
        print_json({"clusters": found})
    elif found:
        print_table(_HEADERS, map(_row, found))
    elif views:
        note("No cluster matches the search.")
    else:
        note("No cluster has joined yet. One joins when its watcher starts.")


@app.command()
@with_groups
def show(name: Name, where: DatabaseOptions, output: Output = Format.TABLE) -> None:
    """Show one cluster's notes and pauses, and its settings with where each comes from."""
    from roost.store.history import unknown_cluster
    from roost.store.status import list_clusters

    if not (views := where.run(lambda database: list_clusters(database, time.time(), name))):
        raise unknown_cluster(name)
    [view] = views
    if output is Format.JSON:
        print_json(view)
        return
    print_table(_HEADERS[:-1], [_row(view)[:-1]])
    if view.notes:
        say()
        print_table(("level", "code", "note"), [(n.level, n.code, n.text) for n in view.notes])
    if view.settings:
        say()
        print_table(
            ("setting", "in force", "binds", "hub", "executor", "source"),
            [(s.name, s.effective, s.binds, s.hub, s.executor, s.source) for s in view.settings],
        )


@app.command()
@with_groups
def retire(
    name: Name,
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
        view.condition,
        "; ".join(each.text for each in view.notes),
    )
