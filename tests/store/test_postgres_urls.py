"""libpq's parameters against a real server. One that is about security holds, or is refused."""

import os
import ssl
import subprocess
import sys

import pytest

from roost.domain.errors import InputError, UnavailableError
from roost.sandbox.certificates import write_identity
from roost.sandbox.postgres import Postgres
from roost.sandbox.processes import free_port
from roost.store.address import locate
from roost.store.database import Database
from roost.store.postgres import libpq_parameters
from tests.support.authority import Authority

ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A server with TLS. The role `edge` logs in by certificate, and `plain` by bare password."""
    with Postgres() as server:
        authority = Authority(server.folder / "ca.pem")
        own, key = authority.issue(server.folder / "server")
        server.certificate, server.revoked = authority.file, authority.revoke(own)
        server.client = write_identity(tmp_path_factory.mktemp("client"))
        (server.folder / "clients.pem").write_bytes(server.client[0].read_bytes())
        key.chmod(0o600)
        os.chown(key, server.folder.stat().st_uid, -1)
        rules = server.folder / "data/pg_hba.conf"
        rules.write_text(
            "hostssl all edge all trust clientcert=verify-ca\nhost all plain all password\n"
            + rules.read_text()
        )
        for statement in (
            "CREATE ROLE edge LOGIN",
            "CREATE ROLE plain LOGIN PASSWORD '50% @:/'",
            "ALTER SYSTEM SET ssl = on",
            f"ALTER SYSTEM SET ssl_cert_file = '{own}'",
            f"ALTER SYSTEM SET ssl_key_file = '{key}'",
            f"ALTER SYSTEM SET ssl_ca_file = '{server.folder}/clients.pem'",
        ):
            server.sql(server.url(), statement)
        server.process.restart()
        yield server


async def ask(url, query=ENCRYPTED):
    async with Database(locate(url, None)) as database, database.read() as connection:
        return (await connection.exec_driver_sql(query)).scalar()


@pytest.mark.server
@pytest.mark.parametrize(
    "query",
    [
        "sslmode=require&channel_binding=require",
        "sslmode=verify-full&sslrootcert={ca}&require_auth=scram-sha-256",
        "sslmode=require&sslnegotiation=direct&sslsni=0&ssl_min_protocol_version=TLSv1.3",
        "ssl=true&gssencmode=disable",
        "sslrootcert={ca}",
        "gssencmode=prefer&channel_binding=prefer",
        "keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3",
        "keepalives=0&tcp_user_timeout=5000&connect_timeout=0&client_encoding=LATIN1",
        "hostaddr=127.0.0.1&load_balance_hosts=random&target_session_attrs=primary",
        "user=plain&password=50%25%20%40%3A%2F",
        "user=edge&sslcert={cert}&sslkey={key}",
    ],
)
async def test_these_connect_with_tls(secure, query):
    cert, key = secure.client
    key.chmod(0o644)  # As Kubernetes mounts a Secret
    assert await ask(f"{secure.url()}?{query.format(ca=secure.certificate, cert=cert, key=key)}")


@pytest.mark.server
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sslmode=disable&channel_binding=require", "channel binding required"),
        ("channel_binding=require&user=plain&password=x", "channel binding required"),
        ("require_auth=scram-sha-256&user=plain&password=x", "requirement .* failed"),
        ("gssencmode=require", "GSSAPI encryption required"),
        ("sslrootcert=system", "certificate verify failed"),
        ("sslrootcert=system&sslmode=require", "weak sslmode"),
        ("sslmode=verify-full&sslrootcert={stranger}", "certificate verify failed"),
        ("sslmode=verify-full&sslrootcert={ca}&host=db.test&hostaddr=127.0.0.1", "does not match"),
        ("sslrootcert={stranger}", "certificate verify failed"),
        ("sslrootcert={ca}&sslcrl={revoked}", "certificate verify failed"),
        ("sslmode=verify-full&sslrootcert={ca}&ssl=true&host=db.test&hostaddr=127.0.0.1", "match"),
        ("sslmode=require&sslrootcert=/no/ca.pem", "cannot read sslrootcert .*No such file"),
        ("sslcert=/no/me.pem", "cannot read sslcert"),
        ("sslmode=verify-ca&sslrootcert={ca}&sslcrl=/no/crl.pem", "cannot read sslcrl"),
        ("sslmode=verify-ca&sslrootcert={ca}&sslcrl={junk}", "not a PEM file"),
        ("sslmode=verify-ca&sslrootcert={ca}&sslcrl={revoked}", "certificate verify failed"),
        ("sslrootcert=system&sslcrl={revoked}", "only with a file as sslrootcert"),
        ("target_session_attrs=standby", "not in hot standby"),
        ("pgbouncer=true", 'unrecognized configuration parameter "pgbouncer"'),
    ],
)
async def test_these_are_refused_with_the_cause(secure, tmp_path, query, cause):
    (tmp_path / "junk").write_text("not a list")
    files = {"ca": secure.certificate, "stranger": secure.client[0], "junk": tmp_path / "junk"}
    with pytest.raises(UnavailableError, match=cause) as caught:
        await ask(f"{secure.url()}?{query.format(**files, revoked=secure.revoked)}")
    assert "\n" not in str(caught.value)


@pytest.mark.server
async def test_the_systems_authorities_are_those_that_python_finds(secure, monkeypatch):
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    system = ssl.get_default_verify_paths()._replace(cafile=str(secure.certificate))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
    assert await ask(f"{secure.url()}?sslrootcert=system")


@pytest.mark.server
async def test_other_parameters_are_the_servers_settings_as_they_always_were(secure):
    url = f"{secure.url()}?options=-c%20work_mem%3D7MB&search_path=a,%20b&application_name=hub"
    names = ("work_mem", "search_path", "application_name")
    asked = ", ".join(f"current_setting('{name}')" for name in names)
    assert await ask(url, f"SELECT concat_ws('|', {asked})") == "7MB|a, b|hub"


@pytest.mark.server
async def test_of_several_hosts_the_one_that_answers_is_used_and_each_failure_is_named(secure):
    down = f"127.0.0.1:{free_port()}"
    url = secure.url().replace("@", f"@{down},")
    assert await ask(url)
    with pytest.raises(UnavailableError, match=r"refused.*does not exist"):
        await ask(f"{url}x")


@pytest.mark.server
async def test_libpqs_variables_hold_too(secure, monkeypatch):
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    with pytest.raises(UnavailableError, match="channel binding required"):
        await ask(f"{secure.url()}?sslmode=disable")
    monkeypatch.setenv("PGSSLROOTCERT", "/no/ca.pem")
    with pytest.raises(UnavailableError, match="cannot read sslrootcert"):
        await ask(f"{secure.url()}?sslmode=require")


@pytest.mark.parametrize("query", ["sslMode=require", "ssl=require", "channelBinding=require"])
def test_a_misspelt_security_parameter_is_refused_before_any_connection(query):
    with pytest.raises(InputError, match="libpq does not know") as caught:
        Database(locate(f"postgresql://u:hunter2@127.0.0.1:1/x?{query}", None))
    assert "hunter2" not in str(caught.value)


def test_a_security_parameter_with_no_value_is_refused():
    with pytest.raises(InputError, match="gives sslmode no value"):
        locate("postgresql://db/x?sslmode=&application_name=hub", None)


def test_several_hosts_mean_the_one_that_writes_unless_the_url_says_otherwise():
    def wanted(url):
        return libpq_parameters(locate(url, None)).get("target_session_attrs")

    assert wanted("postgresql://a/x") is None
    assert wanted("postgresql://a:1,[::1]:2/x") == wanted("postgres:///x?host=a,b") == "read-write"
    assert wanted("postgresql://a,b/x?target_session_attrs=any") == "any"


def test_sqlite_does_not_pay_for_loading_the_postgres_driver():
    script = "import sys, roost.store.schema; sys.exit('psycopg' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
