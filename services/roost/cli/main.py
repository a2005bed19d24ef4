"""The `roost` command."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from roost import __version__
from roost.cli.terminal import fail
from roost.domain.errors import RoostError

# Each name is a module of this package with a `command` function or, for a group, an `app`.
COMMANDS = {
    "Look": ["plan", "explain", "snapshot", "policy"],
    "Run": ["demo", "run", "watcher", "rebalancer", "executor", "api"],
    "Operate": ["doctor", "clusters", "pause", "resume", "ungate", "db"],
    "Audit": ["history", "why", "replay", "journal"],
}


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"roost {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Move a pod only when its replacement will land somewhere better."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """The whole command or, so that it starts sooner, only the `wanted` subcommand."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [wanted] if wanted is not None and wanted in panels else panels:
        module = import_module(f"roost.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(module.command)
    return app


def run_reporting_errors(app: Callable[[], object]) -> None:
    try:
        app()
    except RoostError as error:
        fail(str(error))
        sys.exit(error.exit_status)


def main() -> None:
    run_reporting_errors(build_app(sys.argv[1] if len(sys.argv) > 1 else None))
