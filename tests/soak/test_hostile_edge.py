"""On real Kafka and Postgres, one edge's login costs a rebalancer only that cluster's allowance."""

import asyncio
import re
import time
from contextlib import aclosing
from pathlib import Path

from aiokafka import AIOKafkaProducer

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.topics import events_topic
from roost.domain.events import Upserted
from roost.domain.facts import Namespace
from tests.rebalancer.fleet import Edge, running
from tests.support.deployed import EAGER, deployed
from tests.support.hub import away_from_home
from tests.support.waiting import eventually

MIB = 2**20


def peak_mib(process):
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024
    )


async def send_packed(kafka, cluster, size):
    options = {"compression_type": "gzip", "max_request_size": 2 * size}
    async with AIOKafkaProducer(bootstrap_servers=kafka, **options) as producer:
        await producer.send_and_wait(events_topic(cluster), bytes(size))


async def test_another_cluster_moves_and_the_memory_stays_bounded(kafka, postgres_url):
    config = KafkaConfig(kafka)
    with deployed(storage=f"--database={postgres_url}") as roost:
        roost.command("db", "upgrade", roost.storage)
        hub = roost.start(
            "rebalancer", f"--kafka={kafka}", roost.storage, "--max-cluster-memory=32Mi", *EAGER
        )

        async def notes():
            views = (await asyncio.to_thread(roost.json, "clusters", roost.storage))["clusters"]
            return " ".join(n["text"] for v in views if v["name"] == "noisy" for n in v["notes"])

        async def until_noted(text):
            async def noted():
                return text in await notes()

            await eventually(noted, text, timeout=180)

        async with (
            aclosing(KafkaEdge(config, "noisy")) as noisy_bus,
            aclosing(KafkaEdge(config, "quiet")) as quiet_bus,
        ):
            noisy = Edge(noisy_bus, "noisy", away_from_home())
            async with running(noisy.run()):
                await noisy.command()
                before = peak_mib(hub)
                await send_packed(kafka, "noisy", 300 * MIB)
                await until_noted("unpacks to over 2 MiB")
                labels = {f"key-{n}": "v" * 60 for n in range(40)}
                noisy.facts += [Namespace(f"n{n}", labels) for n in range(100_000)]
                for start in range(0, len(noisy.facts), 2000):
                    await noisy.watcher.publish(map(Upserted, noisy.facts[start : start + 2000]))
                quiet, began = Edge(quiet_bus, "quiet", away_from_home()), time.monotonic()
                async with running(quiet.run()):
                    await quiet.command()
                    waited_s = time.monotonic() - began
                await until_noted("--max-cluster-memory (32Mi)")
        grown = peak_mib(hub) - before
        print(f"peak grew by {grown:.0f} MiB from {before:.0f}; first command in {waited_s:.1f} s")
        assert grown < 150
