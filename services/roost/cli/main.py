"""The `roost` command."""

import errno
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from roost import __version__
from roost.domain.errors import RoostError
from roost.runtime.heap import tune_heap
from roost.runtime.terminal import fail

# Each name is a module of this package with a `command` function or, for a group, an `app`.
COMMANDS = {
    "Look": ["plan", "explain", "what-if", "snapshot", "policy", "settings"],
    "Run": ["demo", "run", "watcher", "rebalancer", "executor", "api"],
    "Decide": ["proposals", "approve", "veto", "move"],
    "Operate": ["drain", "doctor", "clusters", "pause", "resume", "ungate", "db"],
    "Audit": ["report", "history", "why", "replay", "journal"],
}
_INTERRUPTED = 130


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
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    names = [wanted] if wanted is not None and wanted in panels else list(panels)
    app = typer.Typer(
        no_args_is_help=True,
        # Rich's boxes cut off long options and their variables at 80 columns.
        rich_markup_mode="rich" if len(names) > 1 else None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in names:
        module = import_module(f"roost.cli.{name.replace('-', '_')}")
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
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        cure = f"; see `{context.command_path} --help`" if context else ""
        fail(" ".join(error.format_message().split()).removesuffix(".") + cure)
        sys.exit(error.exit_code)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        fail(f"cannot write: {error.strerror}; free some space, or write elsewhere")
        sys.exit(1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(_INTERRUPTED)


def _invoke(arguments: list[str]) -> None:
    app = build_app(arguments[0] if arguments else None)
    # Typer would put a usage error in a box, so it answers by itself only where it shows help.
    shows_help = arguments in [[], *([group.name] for group in app.registered_groups)]
    sys.exit(app(arguments, prog_name="roost", standalone_mode=shows_help) or 0)


def main() -> None:
    tune_heap()
    run_reporting_errors(lambda: _invoke(sys.argv[1:]))
