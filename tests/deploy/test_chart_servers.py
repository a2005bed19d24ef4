"""The chart's values for Kafka's logins and the journal's size, as roost then reads them."""

import pytest
import typer
from typer.testing import CliRunner

from roost.cli.kafka import KafkaOptions
from roost.cli.options import with_groups
from roost.cli.rebalancer import parse_journal_size
from roost.rebalancer.options import JournalSize
from roost.sandbox.certificates import write_identity
from tests.deploy.chart import HelmError, pod_templates, render

POSTGRES = {"database": {"url": "postgresql://roost@db/roost"}}
CLIENT = {"url": "https://login.test/token", "clientId": "007", "clientSecret": "client"}


def single(values):
    [pod] = pod_templates(render(values)).values()
    [container] = pod["spec"]["containers"]
    return pod["spec"], container, {each["name"]: each["value"] for each in container["env"]}


def config_from(environment):
    app, found = typer.Typer(), []

    @app.command()
    @with_groups
    def read(kafka: KafkaOptions) -> None:
        found.append(kafka.config())

    CliRunner().invoke(app, env=environment, catch_exceptions=False)
    return found[0]


@pytest.fixture
def login(tmp_path):
    """Mounts the Secrets as the kubelet would, and gives what the pod's roost makes of them."""
    certificate, key = (file.read_text() for file in write_identity(tmp_path))
    secrets = {
        "kafka-cluster-ca-cert": {"ca.crt": certificate, "ca.p12": "", "ca.password": ""},
        "strimzi-user": {"ca.crt": "", "user.crt": certificate, "user.key": key, "user.p12": ""},
        "plain-tls": {"tls.crt": certificate, "tls.key": key},
        "client": {"secret": "hunter2"},
        "bearer": {"token": "abc"},
    }

    def read(**kafka):
        pod, container, environment = single({"kafka": {"brokers": "kafka:9093", **kafka}})
        mounts = {each["name"]: each["mountPath"] for each in container["volumeMounts"]}
        for volume in (each for each in pod["volumes"] if "secret" in each):
            folder = tmp_path / mounts[volume["name"]].removeprefix("/etc/roost/")
            folder.mkdir()
            for item in volume["secret"]["items"]:
                content = secrets[volume["secret"]["secretName"]][item["key"]]
                (folder / item["path"]).write_text(content)
        here = str(tmp_path)
        return config_from({name: v.replace("/etc/roost", here) for name, v in environment.items()})

    return read


def test_a_strimzi_users_secret_is_used_as_it_is(login):
    keys = {"cert": "user.crt", "key": "user.key"}
    config = login(caSecret="kafka-cluster-ca-cert", certSecret="strimzi-user", certSecretKeys=keys)
    assert (config.cert_file.name, config.key_file.name) == ("user.crt", "user.key")
    assert config.security()["security_protocol"] == "SSL"


@pytest.mark.parametrize("earlier", [{}, {"certSecretKeys": None, "oauth": None}])
def test_a_plain_tls_secret_needs_no_keys_even_with_an_earlier_releases_values(login, earlier):
    assert login(certSecret="plain-tls", **earlier).key_file.name == "tls.key"


def test_an_oauth_client(login):
    more = {"scope": "a b", "audience": "kafka", "caSecret": "kafka-cluster-ca-cert"}
    extensions = {"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}
    config = login(tls=True, oauth=CLIENT | more | {"extensions": extensions})
    client = config.oauth
    assert (client.id, client.scope, client.audience) == ("007", "a b", "kafka")
    assert client.secret_file.read_text() == "hunter2" and client.tls_context()
    assert config.tokens.extensions() == extensions
    assert config.security()["security_protocol"] == "SASL_SSL"


def test_a_token(login):
    config = login(tokenSecret="bearer")
    assert (config.mechanism, config.token_file.read_text()) == ("OAUTHBEARER", "abc")


def test_msk(login):
    config = login(saslMechanism="AWS_MSK_IAM", awsRegion="eu-west-1")
    assert (config.mechanism, config.region()) == ("AWS_MSK_IAM", "eu-west-1")


@pytest.mark.parametrize(
    ("values", "size"),
    [
        ({}, JournalSize(7 << 30)),
        ({"persistence": {"size": "1.5Ti"}}, JournalSize(int(1.05 * 2**40))),
        ({"persistence": {"size": "5000000000"}, "journal": None}, JournalSize(3_500_000_000)),
        ({"persistence": {"existingClaim": "mine"}}, JournalSize(percent=70)),
        ({"journal": {"size": "none"}}, None),
        (POSTGRES, None),
        (POSTGRES | {"journal": {"size": "50G"}}, JournalSize(50 * 10**9)),
    ],
)
def test_the_journals_size_follows_the_volume(values, size):
    given = single(values)[2].get("ROOST_JOURNAL_SIZE")
    assert (given and parse_journal_size(given)) == size


@pytest.mark.parametrize(
    ("values", "cure"),
    [
        ({"kafka": {"oauth": {"url": CLIENT["url"]}}}, "needs kafka.oauth.url, clientId and"),
        ({"kafka": {"saslMechanism": "OAUTHBEARER"}}, "OAUTHBEARER needs"),
        ({"kafka": {"saslMechanism": "AWS_MSK_IAM", "oauth": CLIENT}}, "several logins"),
        (POSTGRES | {"journal": {"size": "70%"}}, "cannot see Postgres's disk"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cure(values, cure):
    with pytest.raises(HelmError, match=cure):
        render(values)
