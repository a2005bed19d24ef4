"""What every command shares: help, usage errors and Ctrl-C."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from roost import __version__
from roost.cli import main


@pytest.fixture
def roost(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setattr(sys, "argv", ["roost", *arguments])
        with pytest.raises(SystemExit) as exit_:
            main.main()
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "cause", "command"),
    [
        (["plan", "-o", "yaml"], "'yaml' is not one of", "roost plan"),
        (["plan", "--polcy", "x"], "--policy", "roost plan"),
        (["explain"], "NS/POD", "roost explain"),
        (["db", "upgrad"], "upgrade", "roost db"),
        (["plam"], "'plan'", "roost"),
    ],
)
def test_a_usage_error_is_one_line_that_points_to_the_help(roost, arguments, cause, command):
    status, out, err = roost(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err
    assert err.endswith(f"see `{command} --help`\n")


def test_a_bad_variable_is_named(roost, monkeypatch):
    monkeypatch.setenv("ROOST_CONFIDENCE", "high")
    status, _, err = roost("plan")
    assert (status, len(err.splitlines())) == (2, 1)
    assert "ROOST_CONFIDENCE" in err


def test_help_cuts_off_no_option_or_variable_at_80_columns(roost):
    status, out, _ = roost("plan", "--help")
    assert status == 0
    assert {"--database-password-file", "ROOST_DATABASE_PASSWORD_FILE"} <= set(
        re.findall(r"[\w-]+", out)
    )


@pytest.mark.parametrize(("arguments", "listed"), [([], "explain"), (["db"], "upgrade")])
def test_a_group_without_arguments_lists_its_commands(roost, arguments, listed):
    _, out, err = roost(*arguments)
    assert listed in out + err
    assert len((out + err).splitlines()) > 5


def test_ctrl_c_while_a_command_loads_leaves_no_traceback(roost, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(main, "import_module", interrupted)
    assert roost("plan") == (130, "", "")


def test_a_full_disk_is_one_line(roost, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("typer.echo", full)
    status, _, err = roost("--version")
    assert (status, len(err.splitlines())) == (1, 1)
    assert "No space left on device; free some space" in err


@pytest.mark.parametrize(("typed", "offered"), [("expl", "explain"), ("plan --pol", "--policy")])
def test_the_shell_completes_commands_and_options(typed, offered):
    asked = {
        "_ROOST_COMPLETE": "complete_bash",
        "COMP_WORDS": f"roost {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    command = [sys.executable, "-m", "roost"]
    assert subprocess.check_output(command, env=os.environ | asked, text=True).split() == [offered]


def test_kubectl_finds_it_as_a_plugin():
    plugin = Path(sys.executable).with_name("kubectl-roost")
    assert subprocess.check_output([plugin, "--version"], text=True) == f"roost {__version__}\n"
