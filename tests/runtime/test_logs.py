"""Logging is set up for a whole process, so each test runs one."""

import json
import subprocess
import sys

import pytest

from roost.runtime.logs import redact


def logged(log_format, statements):
    script = (
        "import logging, structlog; from roost.runtime.logs import configure_logging\n"
        f"configure_logging('info', {log_format!r}); log = structlog.get_logger()\n{statements}"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout == ""
    return done.stderr


def test_a_pipe_gets_json_from_roost_and_libraries_but_not_the_noise():
    lines = logged(
        "auto",
        "log.debug('hidden'); log.info('moved', pod='a', urls=[{'db': 'postgresql://u:pw@h/d'}])\n"
        "logging.getLogger('aiokafka.conn').error('hidden')\n"
        "logging.getLogger('alembic').info('hidden')\n"
        "logging.getLogger('alembic').warning('at %s', 'http://u:pw@h')",
    )
    ours, theirs = map(json.loads, lines.splitlines())
    assert (ours["event"], ours["pod"], ours["level"]) == ("moved", "a", "info")
    assert ours["urls"] == [{"db": "postgresql://***@h/d"}]
    assert (theirs["event"], theirs["logger"]) == ("at http://***@h", "alembic")


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_cluster_text_cannot_forge_a_line_or_drive_the_terminal(log_format):
    hostile = "'a\\nforged\\x1b[2J\\x9b\\u202e postgresql://u:hunter2@h'"
    output = logged(
        log_format,
        f"log.info({hostile}, pod={hostile}, labels={{{hostile}[:14]: 1}})\n"
        f"log.error('failed', exc_info=ValueError({hostile}))",
    )
    assert "forged" in output
    assert "hunter2" not in output
    assert all(line.isprintable() and not line.startswith("forged") for line in output.split("\n"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql://u:p@ss@h:5432/d", "postgresql://***@h:5432/d"),
        ("postgresql://u:p/w#1@h/d", "postgresql://***@h/d"),
        ("https://token@h", "https://***@h"),
        ("postgresql://h/d?password=pw&ssl=on", "postgresql://h/d?password=***&ssl=on"),
        ("http://h:80/x by a@b.example", "http://h:80/x by a@b.example"),
    ],
)
def test_url_credentials_are_redacted(text, shown):
    assert redact(text) == shown
