"""The in-cluster switch and the cluster's copy of a hub's pauses, on a real API server."""

import time

from roost.domain.pauses import Pause, Pauses
from roost.executor.kube_port import KubePort
from roost.executor.ledger import Ledger
from roost.kube.client import connect
from roost.kube.kept_pauses import keep, read_kept
from roost.kube.pause import clear_pause, read_switch, set_pause
from roost.sandbox.manifests import resource


def config_map(name, **data):
    return resource("v1", "ConfigMap", name, "default") | {"data": data}


async def test_the_switch_keeps_each_authors_reason_and_time(cluster):
    cluster.client.create(config_map("roost-pause", who="ana", why="with kubectl"))
    async with connect(cluster.kubeconfig) as client:
        [first] = await read_switch(client, "default")
        assert abs(first.at - time.time()) < 600
        await set_pause(client, "default", "bo", "incident")
        same, second = await read_switch(client, "default")
        assert (same, str(second), second.at > 0) == (first, "paused by bo: incident", True)

        cluster.client.patch("ConfigMap", "roost-pause", {"data": {"paused": "false"}})
        await set_pause(client, "default", "cy", "")
        assert [pause.by for pause in await clear_pause(client, "default")] == ["cy"]
        assert await clear_pause(client, "default") is None


async def test_a_kept_pause_stops_the_executor_and_outlasts_its_ledgers_writes(cluster):
    pause = Pauses((Pause("a1", "ana", "incident", 1),))
    async with connect(cluster.kubeconfig) as client:
        port = KubePort(client, "default")
        await keep(client, "default", pause)
        _, version = await port.read_ledger()
        assert await port.swap_ledger(version, Ledger(tokens=(5,)))
        assert await clear_pause(client, "default") is None
        assert await port.read_pause() == "paused by ana: incident"
        await keep(client, "default", Pauses().lifting(["a1"], "bo"))
        await keep(client, "default", pause)
        assert (await port.read_pause(), (await port.read_ledger())[0].tokens) == (None, (5,))

        cluster.client.patch("ConfigMap", "roost-ledger", {"data": {"pauses.json": "{oops"}})
        assert "is damaged" in await port.read_pause()
        await keep(
            client, "default", Pauses().lifting((await read_kept(client, "default")).ids, "")
        )
        assert await port.read_pause() is None
