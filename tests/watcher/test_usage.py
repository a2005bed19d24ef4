"""Usage is sampled only when the policy needs it, and noise makes no facts."""

import asyncio
import base64
import random

import pytest
from aiohttp import web

from roost.domain.errors import UnavailableError
from roost.domain.facts import NodeUsage, PodUsage, QueryResult
from roost.domain.usage import PrometheusSource
from roost.kube.client import connect
from roost.kube.loading import load_live
from roost.kube.prometheus import TOKEN_KEY, query_percent
from roost.policy.model import DEFAULT_POLICY, LowNodeUtilization, Policy, Profile
from roost.watcher.steadying import Steadier
from tests.support.waiting import eventually
from tests.watcher.rig import watching

QUERY = "/api/v1/query"
METRICS = Policy((Profile("p", (LowNodeUtilization(metrics=True),)),))


def measure(api):
    usage = {"cpu": "250000001n", "memory": "1024Ki"}
    api.put({"metadata": {"name": "a"}, "usage": usage}, "NodeUsage")
    api.put({"metadata": {"name": "p"}, "containers": [{"usage": usage}] * 2}, "PodUsage")


def answer_queries(api, *pairs):
    result = [{"metric": {"instance": node}, "value": [1.5, value]} for node, value in pairs]
    api.answers[QUERY] = lambda _: web.json_response({"data": {"result": result}})


async def test_metrics_follow_the_policy(api):
    measure(api)
    policies = [DEFAULT_POLICY]
    async with watching(api.kubeconfig, lambda _: policies[-1]) as hub:
        await hub.healthy()
        assert not [request for request in api.requests if "metrics" in request.path]
        policies.append(METRICS)
        await eventually(lambda: len(api.asked("/apis/metrics.k8s.io/v1beta1/pods")) > 5)
        await hub.holds("NodeUsage", "a")
        policies.pop()
        await hub.holds("NodeUsage")
        await hub.holds("PodUsage")
    assert hub.upserts("NodeUsage") == [NodeUsage("a", {"cpu": 251, "memory": 2**20})]
    assert hub.upserts("PodUsage") == [PodUsage("default", "p", {"cpu": 502, "memory": 2**21})]


async def test_a_query_uses_its_secret_and_is_withdrawn_when_prometheus_fails(api):
    secret = {"data": {TOKEN_KEY: base64.b64encode(b"s3cret\n").decode()}}
    api.answers["/api/v1/namespaces/mon/secrets/token"] = lambda _: web.json_response(secret)
    answer_queries(api, ("a", "0.29"), ("b", "0.999"), ("c", "NaN"), ("d", "-0.001"))
    rule = LowNodeUtilization(query="up{a='b&c'}")
    source = PrometheusSource(api.url, ("mon", "token"))
    policy = Policy((Profile("p", (rule,)),), prometheus=source)
    async with watching(api.kubeconfig, lambda _: policy) as hub:
        await hub.holds("QueryResult", rule.query)
        assert hub.of("QueryResult")[rule.query].percent == {"a": 29, "b": 99, "d": 0}
        assert api.asked(QUERY, query=rule.query)[0].headers["Authorization"] == "Bearer s3cret"
        api.answers[QUERY] = lambda _: web.Response(status=500)
        await hub.holds("QueryResult")
        await hub.healthy()


@pytest.mark.parametrize("pairs", [[("a", "42")], [("a", "0.1"), ("a", "0.2")], [(None, "0.1")]])
async def test_an_unusable_result_is_refused_and_a_login_is_never_passed_on(api, pairs):
    answer_queries(api, *pairs)
    async with connect(api.kubeconfig) as client:
        with pytest.raises(UnavailableError, match="one value from 0 to 1 for each node"):
            await query_percent(client, PrometheusSource(api.url), "up")
    assert "Authorization" not in api.asked(QUERY)[0].headers


async def test_a_plan_reads_the_usage_that_it_needs(api):
    def load():
        return load_live(
            api.kubeconfig, None, lambda _: METRICS.usage_queries(), lambda _: None
        ).cluster

    with pytest.raises(UnavailableError, match="metrics-server"):
        await asyncio.to_thread(load)
    measure(api)
    cluster = await asyncio.to_thread(load)
    assert (cluster.keys("NodeUsage"), cluster.keys("PodUsage")) == (["a"], ["default/p"])


def test_noise_changes_nothing_and_a_real_change_comes_through():
    noise, steadier = random.Random(1), Steadier()

    def sample(level, spread):
        cpu = round(level * noise.uniform(1 - spread, 1 + spread))
        usage = {"cpu": cpu, "memory": 2**30}
        percent = {"a": round(cpu / 100)}
        steadier.take([NodeUsage("a", usage), PodUsage("n", "p", usage), QueryResult("q", percent)])
        return list(steadier.facts.values())

    first = sample(4000, 0)
    assert all(sample(4000, 0.03) == first for _ in range(200))
    node, pod, query = sample(8000, 0)
    assert node.usage["cpu"] == pytest.approx(4400, rel=0.02)
    assert (pod.usage["cpu"], query.percent) == (8000, {"a": 80})
