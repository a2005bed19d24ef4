"""`descheduler`: roost behind descheduler's command line, in its pod and with its rights."""

import sys

import structlog
import typer

from roost import __version__
from roost.cli.descheduler.flags import Election, Own, Run, Serving, translate
from roost.cli.main import run_reporting_errors
from roost.cli.options import with_groups
from roost.domain.errors import InputError
from roost.runtime.logs import configure_logging
from roost.runtime.supervise import run_until_stopped


def main() -> None:
    run_reporting_errors(lambda: _invoke(sys.argv[1:]))


def _invoke(given: list[str]) -> None:
    arguments, ignored = translate(given)

    @with_groups
    def command(run: Run, election: Election, serving: Serving, own: Own) -> None:
        """roost with descheduler's flags. It evicts unless --dry-run is given."""
        if run.word == "version":
            typer.echo(f"roost {__version__}")
            return
        if run.word is not None:
            raise InputError(
                f"unknown command {run.word[:60]!r}; a switch takes its value after =, "
                "as in --dry-run=false"
            )
        from roost.cli.descheduler.wiring import service_for

        configure_logging(run.log_level, run.logging_format)
        service = service_for(run, election, serving, own)
        if ignored:
            structlog.get_logger().info("these flags have no effect in roost", flags=ignored)
        run_until_stopped(service.run())

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings={"help_option_names": ["-h", "--help"]})(command)
    app(arguments, prog_name="descheduler")
