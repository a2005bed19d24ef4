"""Where the database is, as a person typed it."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from roost.domain.errors import InputError

SQLITE_FILE = "roost.db"
_EXAMPLE = "write one like postgresql://roost@db.example.com:5432/roost"
_POSTGRES_SCHEMES = ("postgresql", "postgres", "postgresql+asyncpg", "postgresql+psycopg")
_NEVER_BLANK = "sslmode", "channel_binding", "gssencmode"
"""libpq refuses that too. It is what a template makes of a variable that is not set."""


@dataclass(frozen=True)
class SqliteAddress:
    path: Path

    def __str__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class PostgresAddress:
    shown: str
    """The URL without its user and its query."""
    parameters: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    password_file: Path | None = field(default=None, repr=False)
    """It is read for each new connection."""

    def __str__(self) -> str:
        return self.shown


Address = SqliteAddress | PostgresAddress


def locate(url: str | None, data_dir: Path, password_file: Path | None = None) -> Address:
    """The database at `url`, or else the SQLite file in `data_dir`."""
    if not url:
        return SqliteAddress(data_dir.expanduser() / SQLITE_FILE)
    scheme, _, rest = url.strip().partition("://")
    if scheme == "sqlite" and rest.startswith("/") and rest[1:]:
        return SqliteAddress(Path(rest[1:]))
    if scheme not in _POSTGRES_SCHEMES:
        raise InputError(f"--database is not a Postgres URL; {_EXAMPLE}")
    return _postgres(f"postgresql://{rest}", password_file)


def _postgres(dsn: str, password_file: Path | None) -> PostgresAddress:
    try:
        parts = urlsplit(dsn)
        hosts = parts.netloc.rpartition("@")[2]
        ports = [urlsplit(f"//{host}").port for host in hosts.split(",")]
        options = parse_qsl(parts.query, strict_parsing=True)
        # These are the marks of a password that spilled into the rest of the URL.
        spilled = parts.fragment or "@" in parts.path or parts.netloc.count("@") > 1
        if (
            0 in ports
            or spilled
            or "%00" in dsn
            or ("@" in parts.query and "@" not in parts.netloc)
        ):
            raise ValueError
    except ValueError:
        # The parser's own message would quote the URL, password and all.
        raise InputError(
            "--database is not a valid URL; check its port, and percent-encode the password "
            "or use --database-password-file"
        ) from None
    for name in _NEVER_BLANK:
        if f"{name}=" in parts.query.split("&"):
            raise InputError(f"--database gives {name} no value; give it one, or leave it out")
    login = [("user", parts.username), ("password", parts.password)]
    parameters = [*((name, unquote(value)) for name, value in login if value), *options]
    return PostgresAddress(f"postgresql://{hosts}{parts.path}", tuple(parameters), password_file)
