"""A real Postgres server on loopback."""

import os
import pwd
import secrets
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from roost.sandbox.install import install, install_copy
from roost.sandbox.processes import LOOPBACK, SandboxError, Service, free_port

_USER = "roost"


class Postgres(Service):
    """`process` can be stopped and started; the data and the port stay the same."""

    def __init__(self, *, fsync: bool = False) -> None:
        self._fsync = fsync

    def create_database(self) -> str:
        """The URL of a new, empty database."""
        name = f"roost_{secrets.token_hex(4)}"
        self.sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://{_USER}:{self._password}@{LOOPBACK}:{self.port}/{database}"

    def sql(self, url: str, statement: str) -> str:
        """The rows of a statement, one a line, with `|` between columns."""
        return self._tool("psql", url, "-X", "-At", "--command", statement).strip()

    def dump(self, url: str) -> Path:
        backup = self.folder / f"{secrets.token_hex(4)}.dump"
        self._tool("pg_dump", url, "--format=custom", f"--file={backup}")
        return backup

    def restore(self, url: str, backup: Path) -> None:
        """Put a database back as it was dumped, cutting off whoever is connected to it."""
        name = url.rpartition("/")[2]
        self.sql(self.url(), f"DROP DATABASE {name} WITH (FORCE)")
        self.sql(self.url(), f"CREATE DATABASE {name}")
        # A running rebalancer must not find the tables half filled.
        self._tool("pg_restore", url, "--single-transaction", str(backup))

    def _start(self, stack: ExitStack) -> None:
        self.port = free_port()
        self._password = secrets.token_hex(12)
        prefix = install("postgres", ["postgresql=18"])
        self._options: dict[str, Any] = {"env": {"PGPASSWORD": self._password}}
        if os.geteuid() == 0:
            prefix = self._hand_to_nobody(prefix)
        self._programs = prefix / "bin"
        (self.folder / "password").write_text(self._password)
        self.supervisor.run(
            [
                self._programs / "initdb",
                "--pgdata=data",
                f"--username={_USER}",
                "--pwfile=password",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--no-locale",
                "--no-sync",
            ],
            **self._options,
        )
        self.process = self.supervisor.start(
            "postgres",
            [
                self._programs / "postgres",
                "-Ddata",
                f"--port={self.port}",
                f"--listen_addresses={LOOPBACK}",
                "--unix_socket_directories=",
                "--max_connections=200",
                f"--fsync={'on' if self._fsync else 'off'}",
            ],
            self._is_ready,
            signal.SIGINT,
            **self._options,
        )

    def _hand_to_nobody(self, prefix: Path) -> Path:
        """Postgres refuses to run as root, and another user cannot reach into root's cache."""
        nobody = pwd.getpwnam("nobody")
        reachable = self.folder / "programs"
        install_copy(prefix, reachable)
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        return reachable

    def _is_ready(self) -> bool:
        with suppress(SandboxError):
            return bool(self._tool("pg_isready", self.url()))
        return False

    def _tool(self, name: str, url: str, *arguments: str) -> str:
        # Any user of the machine can read a command line, so the password goes by environment.
        database = url.replace(f":{self._password}@", "@")
        command: list[str | Path] = [self._programs / name, f"--dbname={database}", *arguments]
        return self.supervisor.run(command, **self._options)
