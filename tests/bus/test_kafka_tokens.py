"""Where bearer tokens come from, and when they are renewed. A broker checks them elsewhere."""

import asyncio
import base64
import dataclasses
import hashlib
import hmac
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest

from roost.bus.kafka.config import KafkaConfig, SaslMechanism
from roost.bus.kafka.tokens import NoTokenError, Tokens
from roost.cli.kafka import KafkaOptions
from roost.domain.errors import InputError
from roost.sandbox.processes import free_port
from tests.support.oauth import Issuer, made_up_aws_credentials

MSK = SaslMechanism.AWS_MSK_IAM


@pytest.fixture
def issuer(tmp_path):
    with Issuer(tmp_path) as running:
        yield running


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


def tokens_of(client, clock):
    return Tokens(KafkaConfig("k:1", oauth=client), lambda: clock.now)


async def test_connections_share_a_token_until_most_of_its_life_is_over(issuer, clock):
    tokens = tokens_of(issuer.client("east", scope="read write", audience="kafka"), clock)
    assert len(set(await asyncio.gather(*(tokens.token() for _ in range(5))))) == 1
    clock.now = 0.79 * issuer.life_s
    await tokens.token()
    form = {"grant_type": "client_credentials", "scope": "read write", "audience": "kafka"}
    assert issuer.asked == [form]
    clock.now = 0.81 * issuer.life_s
    await tokens.token()
    assert issuer.asked == [form, form]


async def test_a_token_serves_to_its_end_while_the_endpoint_is_down(issuer, clock):
    tokens = tokens_of(issuer.client("east"), clock)
    first = await tokens.token()
    issuer.answer, clock.now = (503, b""), 0.9 * issuer.life_s
    assert [await tokens.token() for _ in range(3)] == [first] * 3
    assert len(issuer.asked) == 2
    clock.now = issuer.life_s
    with pytest.raises(NoTokenError, match="answered 503"):
        await tokens.token()


async def test_a_wrong_secret_is_named_and_a_rotated_one_is_picked_up(issuer, clock):
    client = issuer.client("east")
    tokens, issuer.secret = tokens_of(client, clock), "next"
    with pytest.raises(NoTokenError, match=r"401 \(invalid_client\).*secret") as refusal:
        await tokens.token()
    assert "hunter2" not in str(refusal.value)
    client.secret_file.write_bytes(b"\xef\xbb\xbfnext\r\n")
    assert await tokens.token()


@pytest.mark.parametrize(
    "answer",
    [
        (200, b"<html>Sign in"),
        (200, b"[]"),
        (200, b'{"access_token": "a\\u0001b"}'),
        (200, b'{"access_token": "\xff"}'),
        (200, b'{"error": ' + b"[" * 100_000),
        (400, b'{"error": "hunter2 is wrong"}'),
        (307, b""),
    ],
    ids=lambda answer: str(answer)[:40],
)
async def test_an_answer_without_a_token_is_one_line_and_is_not_followed(issuer, clock, answer):
    issuer.answer = answer
    with pytest.raises(NoTokenError, match=f"answered {answer[0]} with no token"):
        await tokens_of(issuer.client("east"), clock).token()
    assert len(issuer.asked) == 1


@pytest.mark.parametrize(("life", "renewed_s"), [(', "expires_in": "1000"', 800), ("", 48)])
async def test_a_life_may_be_text_or_be_left_out(issuer, clock, life, renewed_s):
    issuer.answer = 200, f'{{"access_token": "t"{life}}}'.encode()
    tokens = tokens_of(issuer.client("east"), clock)
    for clock.now, asked in (0, 1), (renewed_s - 1, 1), (renewed_s, 2):
        assert await tokens.token() == "t"
        assert len(issuer.asked) == asked


async def test_an_untrusted_or_absent_endpoint_is_named(issuer, clock):
    with pytest.raises(NoTokenError, match=r"not trusted.*--kafka-oauth-ca-file"):
        await tokens_of(issuer.client("east", ca_file=None), clock).token()
    absent = dataclasses.replace(issuer.client("east"), url=f"http://127.0.0.1:{free_port()}/")
    with pytest.raises(NoTokenError, match="does not answer"):
        await tokens_of(absent, clock).token()
    assert issuer.asked == []


async def test_msk_gets_a_request_to_connect_that_is_signed_for_its_region(monkeypatch, tmp_path):
    made_up_aws_credentials(monkeypatch, tmp_path)
    config = KafkaOptions("k:1", kafka_sasl_mechanism=MSK, kafka_aws_region="eu-west-1").config()
    assert config.security()["security_protocol"] == "SASL_SSL"
    assert config.security()["sasl_mechanism"] == "OAUTHBEARER"
    url = urlsplit(base64.urlsafe_b64decode(await config.tokens.token() + "==").decode())
    query = dict(parse_qsl(url.query))
    assert (url.netloc, query["Action"]) == (
        "kafka.eu-west-1.amazonaws.com",
        "kafka-cluster:Connect",
    )
    del query["User-Agent"]
    assert query.pop("X-Amz-Signature") == signature_v4(url.netloc, query, "eu-west-1", "made-up")


def signature_v4(host, query, region, secret):
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    ordered = urlencode(sorted(query.items()), quote_via=quote)
    request = f"GET\n/\n{ordered}\nhost:{host}\n\nhost\n{digest('')}"
    scope = [query["X-Amz-Date"][:8], region, "kafka-cluster", "aws4_request"]
    signed = f"AWS4-HMAC-SHA256\n{query['X-Amz-Date']}\n{'/'.join(scope)}\n{digest(request)}"
    key = f"AWS4{secret}".encode()
    for part in *scope, signed:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


async def test_missing_aws_credentials_are_named(monkeypatch, tmp_path):
    made_up_aws_credentials(monkeypatch, tmp_path)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(NoTokenError, match="no credentials for MSK: give the pod a role"):
        await KafkaConfig("k:1", sasl_mechanism=MSK, aws_region="eu-west-1").tokens.token()


@pytest.mark.parametrize(
    ("broker", "region"),
    [
        ("b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com:9098", "eu-west-1"),
        ("boot-abc.c1.kafka-serverless.us-east-2.amazonaws.com:9098", "us-east-2"),
    ],
)
def test_a_brokers_name_gives_the_region(broker, region):
    assert KafkaConfig(broker, sasl_mechanism=MSK).region() == region


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sasl_mechanism": SaslMechanism.OAUTHBEARER}, "needs --kafka-oauth-url or"),
        ({"sasl_mechanism": MSK}, "region is unknown"),
        ({"sasl_mechanism": MSK, "token_file": "token"}, "several logins"),
        ({"username": "u", "password_file": "token", "token_file": "token"}, "several logins"),
        ({"aws_region": "eu-west-1"}, "needs --kafka-sasl-mechanism AWS_MSK_IAM"),
        ({"oauth_scope": "kafka"}, "needs --kafka-oauth-url, --kafka-oauth-client-id"),
        ({"oauth_extension": ["a=b"]}, "needs --kafka-oauth-url or a token file"),
        ({"token_file": "token", "oauth_extension": ["auth=b"]}, "must be like"),
        ({"token_file": "token", "oauth_extension": ["a=\x01"]}, "must be like"),
        ({"token_file": "absent"}, "cannot read --kafka-token-file"),
        ({"token_file": "answer"}, "keep only the token"),
        (
            {
                "oauth_url": "https://u:hunter2@x/",
                "oauth_client_id": "u",
                "oauth_secret_file": "token",
            },
            "must be like https",
        ),
    ],
)
def test_a_login_that_cannot_work_is_refused_at_the_start(tmp_path, options, cause):
    (tmp_path / "token").write_text("hunter2")
    (tmp_path / "answer").write_text('{"access_token":"hunter2"}')
    named = {
        f"kafka_{name}": tmp_path / value if name.endswith("_file") else value
        for name, value in options.items()
    }
    with pytest.raises(InputError, match=cause) as refusal:
        KafkaOptions("k:1", **named).config()
    assert "hunter2" not in str(refusal.value)


async def test_a_token_file_implies_its_mechanism_and_is_read_each_time(tmp_path):
    file = tmp_path / "token"
    file.write_text("first\n")
    pool = ["logicalCluster=lkc-1", "identityPoolId=pool-2"]
    config = KafkaOptions("k:1", kafka_token_file=file, kafka_oauth_extension=pool).config()
    assert config.security()["sasl_mechanism"] == "OAUTHBEARER"
    assert config.tokens.extensions() == {"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}
    assert await config.tokens.token() == "first"
    file.write_bytes(b"\xef\xbb\xbf second \r\n")
    assert await config.tokens.token() == "second"
