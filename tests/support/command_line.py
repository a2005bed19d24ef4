"""The `roost` command, in this process."""

import sys

import pytest

from roost.cli.main import main


def in_process(monkeypatch, capsys):
    """A function from arguments to the exit status, standard output and standard error."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["roost", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run
