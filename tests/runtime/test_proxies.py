import os

import pytest

from roost.domain.errors import InputError
from roost.runtime.proxies import proxy_from_environment


@pytest.fixture(autouse=True)
def _one_proxy(monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", ["localhost", "127.0.0.2", "[::1]:6443"], ["10.96.0.1", "api.example"]),
        ("*", ["10.96.0.1", "api.example"], []),
        ("bad/rule,10.96.0.1/12", ["10.100.0.1:443"], ["10.112.0.1", "[fd00::1]", "example"]),
        ("fd00::/8, 2001:db8::1", ["[fd00::1]", "[2001:db8:0::1]"], ["[2001:db8::2]"]),
        ("[fd00::1]:443,10.0.0.1:6443", ["[fd00::1]", "10.0.0.1:6443"], ["10.0.0.1"]),
        ("Corp.Example", ["corp.example", "API.corp.example:6443"], ["acorp.example"]),
        (".a.example,*.b.example", ["x.a.example", "x.b.example"], ["a.example", "b.example"]),
        ("a.example:6443,.0.1", ["a.example:6443"], ["a.example", "10.0.0.1"]),
    ],
)
def test_no_proxy_means_what_it_means_to_go(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    hosts = [*direct, *proxied]
    assert [host for host in hosts if proxy_from_environment(f"https://{host}")] == proxied


def test_upper_case_comes_first_and_each_scheme_has_its_own(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "socks5://first.invalid")
    assert str(proxy_from_environment("https://a.example")) == "socks5://first.invalid"
    assert proxy_from_environment("http://a.example") is None


@pytest.mark.parametrize("text", ["socks4://me:s3cret@a.invalid", "http://me:s3cret#@a.invalid"])
def test_an_unusable_proxy_is_refused_without_its_password(monkeypatch, text):
    monkeypatch.setenv("HTTPS_PROXY", text)
    with pytest.raises(InputError, match="HTTPS_PROXY names no proxy") as caught:
        proxy_from_environment("https://a.example")
    assert "s3cret" not in str(caught.value)
