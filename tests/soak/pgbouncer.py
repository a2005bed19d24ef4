"""A real PgBouncer in transaction mode, before the sandbox's Postgres."""

import re
import shutil
from urllib.parse import urlsplit

from roost.sandbox.install import cached
from roost.sandbox.processes import LOOPBACK, accepts_connections, free_port
from tests.support.debian import unpack


def _packages(apt_cache):
    needed = apt_cache("depends", "pgbouncer")
    return ["pgbouncer", *re.findall(r"Depends: (lib(?:event|c-?ares)\S*)", needed)]


def start_pgbouncer(postgres, servers):
    """Gives its process and its port. All its clients share `servers` connections, in turn."""
    own = postgres.folder / "pgbouncer"  # It refuses to run as root, and so cannot reach the cache.
    shutil.copytree(cached("pgbouncer", ["pgbouncer"], lambda to: unpack(to, _packages)), own)
    login, port = urlsplit(postgres.url()), free_port()
    (own / "users").write_text(f'"{login.username}" "{login.password}"\n')
    (own / "settings.ini").write_text(
        f"[databases]\n* = host={LOOPBACK} port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {own}/users\n"
        f"pool_mode = transaction\ndefault_pool_size = {servers}\nserver_round_robin = 1\n"
    )
    libraries = ":".join(str(each) for each in own.glob("usr/lib/*-linux-*"))
    process = postgres.supervisor.start(
        "pgbouncer",
        [own / "usr/sbin/pgbouncer", own / "settings.ini"],
        lambda: accepts_connections(port),
        **postgres._options | {"env": {"LD_LIBRARY_PATH": libraries}},
    )
    return process, port
