"""The watcher's picture stays true, or says that it is not, through each fault."""

import json

import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from roost.domain.events import Deleted, ListEnded, ListStarted, StandIn, Upserted, WatcherStatus
from roost.domain.facts import KINDS, REQUIRED_KINDS
from roost.domain.markers import STEERING_GATE
from roost.policy.model import DEFAULT_POLICY
from tests.support.manifests import node, pod, resource
from tests.support.waiting import eventually
from tests.watcher.rig import watching

NODES = "/api/v1/nodes"


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"roost_watcher_{name}", labels) or 0


async def test_no_heartbeat_calls_a_kind_healthy_before_its_list_has_ended(api):
    for name in "abcde":
        api.put(node(name))
    async with watching(api.kubeconfig) as hub:
        await hub.healthy()
    ended = set()
    for event in hub.events:
        if isinstance(event, ListEnded):
            ended.add(event.kind)
        elif isinstance(event, WatcherStatus):
            assert ended | event.problems.keys() >= REQUIRED_KINDS
    assert (ended, sorted(hub.of("Node"))) == (KINDS.keys(), list("abcde"))
    assert [message.number for message in hub.messages] == list(range(1, len(hub.messages) + 1))
    assert hub.readiness.ready and hub.status.server_version == "1.33.5"


async def test_a_change_that_alters_no_fact_is_dropped_and_a_split_line_is_joined(api):
    api.put(node("a"))
    async with watching(api.kubeconfig) as hub:
        await hub.healthy()
        api.put(node("a") | {"extra": "x" * 5_000_000})
        line = json.dumps({"type": "ADDED", "object": node("b")}).encode()
        for part in (line[:40], line[40:], b"\n"):
            api.write("Node", part)
        await hub.holds("Node", "a", "b")
    assert [fact.name for fact in hub.upserts("Node")] == ["a", "b"]


@pytest.mark.parametrize("form", ["event", "status", "garbage"])
async def test_a_lost_position_is_made_up_for_with_only_the_differences(api, form):
    api.put(node("same"))
    api.put(node("gone"))
    async with watching(api.kubeconfig) as hub:
        await hub.healthy()
        del api.objects["Node"]["gone"]
        api.put(node("new"), quietly=True)
        if form == "status":
            refusals = [web.json_response({"message": "too old"}, status=410)]
            api.answers[NODES] = lambda _: refusals.pop() if refusals else None
            api.write("Node", None)
        elif form == "event":
            api.emit("Node", "ERROR", {"kind": "Status", "code": 410})
        else:
            api.write("Node", b"<html>\n")
        await hub.holds("Node", "same", "new")
        await hub.healthy()
    assert [fact.name for fact in hub.upserts("Node")] == ["same", "gone", "new"]
    assert Deleted("Node", "gone") in hub.events


async def test_a_dead_connection_is_noticed_and_resumed_from_its_bookmark(api):
    async with watching(api.kubeconfig, watch_s=1, patience_s=0.5) as hub:
        await eventually(lambda: api.watches["Node"])
        api.emit("Node", "BOOKMARK", {"metadata": {"resourceVersion": "77"}})
        await eventually(lambda: api.asked(NODES, resourceVersion="77"))
    statuses = [event for event in hub.events if isinstance(event, WatcherStatus)]
    assert any("no answer in time" in status.problems.get("Node", "") for status in statuses)


@pytest.mark.parametrize(
    ("spoilt", "said", "event"),
    [
        (pod("bad", "a", cpu="lots"), "cpu: 'lots'", StandIn),
        (pod("bad", "a", nodeSelector={"k": "v" * 10**6}), "its node selector takes", Upserted),
    ],
    ids=["undecodable", "oversize"],
)
async def test_a_bad_object_is_set_aside_until_it_is_mended(api, spoilt, said, event):
    api.put(spoilt)
    api.put(pod("good"))
    async with watching(api.kubeconfig) as hub:
        await hub.healthy()
        assert said in hub.of("Pod")["bad"].aside.why and hub.of("Pod")["good"].aside is None
        assert event(hub.of("Pod")["bad"]) in hub.events
        api.put(pod("bad", "a"))
        await eventually(lambda: hub.of("Pod")["bad"].aside is None, "the mended pod")
        api.put(spoilt)
        await eventually(lambda: hub.of("Pod")["bad"].aside, "the spoilt pod")
        assert hub.readiness.ready and metric("healthy", kind="Pod") == 1


async def test_large_objects_are_listed_fewer_at_a_time(api, monkeypatch):
    monkeypatch.setattr("roost.kube.listing.MOST_PAGE_BYTES", 400_000)
    names = [f"big-{n}" for n in range(20)]
    for name in names:
        api.put(pod(name, annotations={"notes": "x" * 150_000}))
    async with watching(api.kubeconfig, page_size=16) as hub:
        await hub.holds("Pod", *names)
    limits = [each.query["limit"] for each in api.asked("/api/v1/pods") if "limit" in each.query]
    assert limits == ["16", *["2"] * 10]


async def test_a_burst_of_resync_requests_costs_one_list_and_a_strangers_none(api):
    api.put(node("a"))
    async with watching(api.kubeconfig, resync_pause_s=600) as hub:
        await hub.healthy()
        hub.ask_for_resync("another cluster")
        api.put(node("b"))
        await hub.holds("Node", "a", "b")
        assert hub.events.count(ListStarted("Node")) == 1
        for _ in range(50):
            hub.ask_for_resync()
        await eventually(lambda: hub.events.count(ListEnded("Node")) == 2)
        await hub.healthy()
    assert [fact.name for fact in hub.upserts("Node")] == ["a", "b", "a", "b"]


async def test_with_the_bus_down_nothing_piles_up_and_gates_are_still_lifted(api):
    api.put(node("gone"))
    gated = "/api/v1/namespaces/default/pods/gated"
    api.answers[gated] = lambda _: web.json_response({})
    async with watching(api.kubeconfig) as hub:
        await hub.healthy()
        hub.down = True
        await eventually(lambda: "bus" in hub.readiness.problems)
        hub.refused.clear()
        names = [f"n{number}" for number in range(20)]
        for name in names:
            api.put(node(name))
        api.delete("Node", "gone")
        api.put(pod("gated", schedulingGates=[{"name": STEERING_GATE}]))
        await eventually(lambda: api.asked(gated) and hub.refused)
        assert (set(hub.refused), metric("backlog")) == ({1}, 0)
        hub.down = False
        await hub.holds("Node", *names)
        await hub.healthy()
        assert hub.readiness.ready


async def test_a_stalled_bus_stops_the_list_instead_of_filling_memory(api):
    names = [f"n{number}" for number in range(400)]
    async with watching(api.kubeconfig, backlog=50, heartbeat_s=0.01) as hub:
        await hub.healthy()
        for name in names:
            api.put(node(name), quietly=True)
        hub.open.clear()
        hub.ask_for_resync()
        await eventually(lambda: metric("backlog") >= 50)
        probes = len(api.asked("/version"))
        await eventually(lambda: len(api.asked("/version")) > probes + 20)
        assert metric("backlog") < 120 and len(api.asked(NODES)) < 60
        hub.open.set()
        await hub.holds("Node", *names)


async def test_a_custom_resource_is_picked_up_and_let_go(api):
    seen = []
    spec = {"profiles": ["AffinityAndTaints"]}

    def policy_of(found):
        seen.append(found)
        return DEFAULT_POLICY

    async with watching(api.kubeconfig, policy_of) as hub:
        await hub.healthy()
        api.put(resource("operator.openshift.io/v1", "KubeDescheduler", "cluster", "o", spec=spec))
        await hub.holds("KubeDescheduler", "cluster")
        await eventually(lambda: seen[-1] and api.watches["KubeDescheduler"])
        del api.objects["KubeDescheduler"]
        api.write("KubeDescheduler", None)
        await hub.holds("KubeDescheduler")
        await hub.healthy()
        await eventually(lambda: seen[-1] is None)


async def test_another_cluster_at_the_same_address_gets_its_own_uid(api):
    async with watching(api.kubeconfig) as hub:
        await hub.healthy()
        api.answers["/version"] = lambda _: web.Response(status=503)
        await hub.problem("Pod", "503")
        api.uid = "uid-2"
        api.answers.clear()
        await hub.healthy()
    assert hub.messages[-1].cluster_uid == "uid-2"
