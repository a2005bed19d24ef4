import pytest

from tests.deploy.chart import of_kind, render

SPLIT = {"kafka": {"brokers": "kafka:9092"}}
MODES = {
    "single": {},
    "edge": SPLIT | {"cluster": "eu"},
    "hub": SPLIT | {"database": {"url": "postgresql://roost@db/roost"}},
}


@pytest.mark.parametrize("mode", MODES)
def test_every_service_asks_for_the_token_that_the_monitor_sends(mode):
    values = {"mode": mode, "metricsTokenSecret": "scraper", "serviceMonitor": {"enabled": True}}
    objects = render(MODES[mode] | values)
    [monitor] = of_kind(objects, "ServiceMonitor")
    [endpoint] = monitor["spec"]["endpoints"]
    assert endpoint["authorization"] == {"credentials": {"name": "scraper", "key": "token"}}
    pods = [each["spec"]["template"]["spec"] for each in of_kind(objects, "Deployment")]
    assert pods
    for pod in pods:
        [container] = pod["containers"]
        [volume] = (v for v in pod["volumes"] if v.get("secret", {}).get("secretName") == "scraper")
        [mount] = (each for each in container["volumeMounts"] if each["name"] == volume["name"])
        assert volume["secret"]["items"] == [{"key": "token", "path": "token"}]
        assert f"--metrics-token-file={mount['mountPath']}/token" in container["args"]
