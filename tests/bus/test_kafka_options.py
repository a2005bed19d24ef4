import pytest

from roost.cli.kafka import KafkaOptions
from roost.domain.errors import InputError
from roost.sandbox.certificates import write_identity


def test_several_brokers_may_be_listed():
    config = KafkaOptions("a.example:9092, [::1]:9093").config()
    assert config.addresses() == [("a.example", 9092), ("::1", 9093)]


@pytest.mark.parametrize(
    "servers", ["k", "k:0", "k:70000", "a..b:1", "k:1,", "ssl://u:hunter2@k:1"]
)
def test_a_bad_address_is_refused_without_being_repeated(servers):
    with pytest.raises(InputError, match="HOST:PORT") as refusal:
        KafkaOptions(servers).config()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("flag", "content", "cause"),
    [
        ("kafka_password_file", None, "cannot read --kafka-password-file"),
        ("kafka_password_file", b"\n", "is empty"),
        ("kafka_password_file", "pw".encode("utf-16"), "not UTF-8"),
        ("kafka_password_file", "pw".encode("utf-16-le"), "not UTF-8"),
        ("kafka_ca_file", None, "cannot read"),
        ("kafka_ca_file", b"text", "give PEM"),
        ("kafka_cert_file", b"text", "give PEM"),
        ("kafka_key_file", b"text", "needs --kafka-cert-file"),
    ],
)
def test_a_bad_file_is_named_at_the_start(tmp_path, flag, content, cause):
    if content:
        (tmp_path / "file").write_bytes(content)
    user = "edge" if "password" in flag else None
    with pytest.raises(InputError, match=cause):
        KafkaOptions("k:1", kafka_username=user, **{flag: tmp_path / "file"}).config()


def test_a_user_needs_a_password():
    with pytest.raises(InputError, match="both"):
        KafkaOptions("k:1", kafka_username="edge").config()


def test_a_client_certificate_turns_tls_on(tmp_path):
    certificate, key = write_identity(tmp_path)
    config = KafkaOptions("k:1", kafka_cert_file=certificate, kafka_key_file=key).config()
    assert config.security()["security_protocol"] == "SSL"
