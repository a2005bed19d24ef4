"""A second Postgres that streams from the first, until it is promoted."""

import copy
import signal

from roost.sandbox.processes import free_port
from tests.support.waiting import wait_until


def standby_of(primary):
    """It ends with its primary's folder."""
    standby = copy.copy(primary)
    standby.port = free_port()
    backup = ["--pgdata=standby", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
    primary._tool("pg_basebackup", primary.url(), *backup)
    changed = {"-Ddata": "-Dstandby", f"--port={primary.port}": f"--port={standby.port}"}
    standby.process = primary.supervisor.start(
        "standby",
        [changed.get(word, word) for word in primary.process.command],
        standby._is_ready,
        signal.SIGINT,
        **primary._options,
    )
    return standby


def catch_up(standby, primary):
    end = primary.sql(primary.url(), "SELECT pg_current_wal_lsn()")
    reached = f"SELECT pg_last_wal_replay_lsn() >= '{end}'"
    wait_until(lambda: standby.sql(standby.url(), reached) == "t", "the standby to catch up")


def promote(standby):
    assert standby.sql(standby.url(), "SELECT pg_promote()") == "t"


def make_read_only(server):
    """As a managed service leaves its old primary: connections stay open, and cannot write."""
    server.sql(server.url(), "ALTER SYSTEM SET default_transaction_read_only = on")
    server.sql(server.url(), "SELECT pg_reload_conf()")
    wait_until(lambda: server.sql(server.url(), "SHOW transaction_read_only") == "on")
