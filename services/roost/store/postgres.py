"""Connections to Postgres. libpq makes them, so a URL means what it means to `psql`."""

import asyncio
import contextlib
import os
import re
import socket
import ssl
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from roost.domain.errors import InputError, UnavailableError
from roost.runtime.secret_files import read_secret
from roost.store.address import PostgresAddress
from roost.store.database import BRIEF_S, CONNECTIONS, READ_ONLY

_RECYCLE_S = 300
"""A connection that only reads would never learn that its server was left behind."""
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
    "fallback_application_name": "roost",
}
_VERIFYING = "verify-ca", "verify-full"
_ABOUT_SECURITY = re.compile("ssl|tls|gss|krb|cert|auth|pass|channel|require", re.IGNORECASE)


class Connection(psycopg.AsyncConnection[Any]):
    """Hangs up on a silent server. Keepalives cannot see past a proxy that still answers them."""

    patience_s = BRIEF_S
    """For each answer."""

    async def wait(self, *arguments: Any, **options: Any) -> Any:
        silent = False

        def hang_up() -> None:
            nonlocal silent
            silent = True
            # libpq then finds the connection broken, and the pool drops all of its kind.
            with contextlib.suppress(OSError, psycopg.Error), self._socket() as shared:
                shared.shutdown(socket.SHUT_RDWR)

        timer = asyncio.get_running_loop().call_later(self.patience_s, hang_up)
        try:
            return await super().wait(*arguments, **options)
        except psycopg.OperationalError:
            if silent:
                raise psycopg.OperationalError(f"no answer in {self.patience_s:g} s") from None
            raise
        finally:
            timer.cancel()

    def _socket(self) -> socket.socket:
        return socket.socket(fileno=os.dup(self.fileno()))


def postgres_engine(address: PostgresAddress) -> AsyncEngine:
    # The wheel's own OpenSSL does not know where this system keeps its authorities.
    system = ssl.get_default_verify_paths()
    for name, path in ("SSL_CERT_FILE", system.cafile), ("SSL_CERT_DIR", system.capath):
        if path:
            os.environ.setdefault(name, path)
    parameters = libpq_parameters(address)
    engine = create_async_engine(
        "postgresql+psycopg://",
        async_creator=lambda: _connect(parameters, address.password_file),
        pool_size=CONNECTIONS,
        max_overflow=0,
        pool_recycle=_RECYCLE_S,
        hide_parameters=True,
        use_native_hstore=False,
    )

    @event.listens_for(engine.sync_engine, "handle_error")
    def leave_a_read_only_server(context: ExceptionContext) -> None:
        """After a failover only new connections can reach the new primary."""
        if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
            context.is_disconnect = True

    return engine


def libpq_parameters(address: PostgresAddress) -> dict[str, str]:
    """The URL's parameters, over libpq's variables, over roost's defaults."""
    known = {option.keyword.decode(): option for option in psycopg.pq.Conninfo.get_defaults()}
    inherited = {
        name: os.environ[option.envvar.decode()]
        for name, option in known.items()
        if option.envvar and option.envvar.decode() in os.environ
    }
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(address.shown).items()}
    except (psycopg.Error, UnicodeError):
        raise InputError("--database is not a valid URL; check its hosts and its name") from None
    settings = []
    for name, value in address.parameters:
        if name in known:
            given[name] = value
        elif (name, value) == ("ssl", "true"):
            if (inherited | given).get("sslmode") not in _VERIFYING:
                given["sslmode"] = "require"
        elif name == "database":
            given["dbname"] = value
        elif _ABOUT_SECURITY.search(name) or not re.fullmatch(r"[\w.]+", name):
            raise InputError(
                f"--database has the parameter {name[:40]!r}, which libpq does not know; "
                "write the URL as for psql, such as sslmode=verify-full"
            )
        else:
            settings.append(f"-c {name}=" + re.sub(r"([\\\s])", r"\\\1", value))
    # A service's file comes before libpq's variables, and only libpq reads it.
    chosen = given if "service" in inherited | given else inherited | given
    if _names_a_check(given) and "service" not in chosen:
        # Under libpq's default, a server that fails the check is tried again in the clear.
        chosen.setdefault("sslmode", "require")
    if settings:
        chosen["options"] = " ".join([chosen.get("options", ""), *settings]).strip()
    if "," in chosen.get("host", "") + chosen.get("hostaddr", ""):
        chosen.setdefault("target_session_attrs", "read-write")
    if chosen.get("connect_timeout") == "0":
        del chosen["connect_timeout"]
    return _DEFAULTS | chosen | {"client_encoding": "UTF8"}


def _names_a_check(given: dict[str, str]) -> bool:
    """With `system`, libpq's own default is the strictest mode."""
    files = (given.get(name) for name in ("sslrootcert", "sslcrl", "sslcrldir"))
    return any(files) and given.get("sslrootcert") != "system"


async def _connect(parameters: dict[str, str], password_file: Path | None) -> Connection:
    try:
        password = password_file and read_secret(password_file, "--database-password-file")
        _check_tls_files(parameters)
    except InputError as error:  # A file may be missing while it is rotated.
        raise UnavailableError(str(error)) from None
    with _private(parameters.get("sslkey")) as key:
        final: dict[str, Any] = parameters | {
            name: value for name, value in [("password", password), ("sslkey", key)] if value
        }
        # A pooler hands each transaction another server, which lacks what was prepared.
        return await Connection.connect(prepare_threshold=None, **final)


def _check_tls_files(parameters: dict[str, str]) -> None:
    """libpq goes on without a file that it cannot find, and so without the check that it is for."""
    if parameters.get("sslmode") == "disable":
        return
    for name in "sslrootcert", "sslcert", "sslkey", "sslcrl", "sslcrldir":
        file = parameters.get(name)
        if file and (name, file) != ("sslrootcert", "system") and not os.access(file, os.R_OK):
            cause = "Permission denied" if Path(file).exists() else "No such file"
            raise InputError(f"cannot read {name} {file} ({cause}): check the path")
    if parameters.get("sslcrl") or parameters.get("sslcrldir"):
        root = parameters.get("sslrootcert") or Path("~/.postgresql/root.crt").expanduser()
        if root == "system" or not Path(root).exists():
            raise InputError("revocations are checked only with a file as sslrootcert: name one")
    if revoked := parameters.get("sslcrl"):
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(revoked)
        except OSError:
            raise InputError(f"sslcrl {revoked} is not a PEM file: convert it") from None


@contextlib.contextmanager
def _private(key: str | None) -> Iterator[str | None]:
    """libpq refuses a key that others may read, which is how Kubernetes mounts a Secret."""
    if not key or not Path(key).is_file() or not Path(key).stat().st_mode & 0o077:
        yield key
        return
    with tempfile.NamedTemporaryFile(buffering=0) as copy:
        copy.write(Path(key).read_bytes())
        yield copy.name
