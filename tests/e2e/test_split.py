"""The watcher, the rebalancer and the executor as separate processes, on Kafka and Postgres."""

import json
import os
from uuid import uuid4

from roost.store.address import locate
from roost.store.schema import open_database
from tests.store.journals import links
from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed, everything_on

MARKER = "s3cr3t-m4rk3r"


async def journal_text(url, cluster):
    async with open_database(locate(url, None)) as database:
        return "".join(link.entry for link in await links(database, cluster))


async def test_three_replicas_come_home_and_no_secret_leaves_the_cluster(
    cluster, kafka, postgres, postgres_url
):
    name = f"split-{uuid4().hex[:6]}"
    app = {
        "name": "app",
        "image": "example.com/app:1",
        "command": ["serve", MARKER],
        "env": [{"name": "TOKEN", "value": MARKER}],
    }
    cluster.add([m.node(f"worker-{n}", ready=n < 4) for n in range(1, 5)])
    home = m.prefers(m.HOSTNAME, "worker-4")
    cluster.client.create(
        m.deployment("web", 3, affinity=home, containers=[app], annotations={"note": MARKER})
    )
    cluster.wait_ready("web", 3)
    assert MARKER in json.dumps(cluster.pods("web"))

    database, bus = f"--database={postgres_url}", [f"--kafka={kafka}", "--log-level=debug"]
    edge = [*bus, f"--cluster={name}", f"--kubeconfig={cluster.kubeconfig}"]
    with deployed(storage=database) as roost, cluster.referee() as referee:
        roost.command("db", "upgrade", database)
        services = [
            roost.start("watcher", *edge),
            roost.start("executor", *edge, *EAGER),
            roost.start(
                "rebalancer", *bus, database, f"--kafka-group={name}", "--settle=1s", *EAGER
            ),
        ]
        roost.wait_ready()
        cluster.node_up("worker-4")
        roost.wait(lambda: cluster.placement("web") == ["worker-4"] * 3, "the pods to come home")
        moves = roost.wait_landed(3)
        assert (len(cluster.audit.eviction_calls()), referee.most_down("web")) == (3, 1)
        assert [(move["cluster"], move["to"]) for move in moves] == [(name, "worker-4")] * 3

        other_seed = os.environ | {"PYTHONHASHSEED": "12345"}
        roost.command("replay", "--verify", database, f"--cluster={name}", env=other_seed)
        kept = {
            "events": await everything_on(kafka, f"roost.{name}.events"),
            "commands": await everything_on(kafka, f"roost.{name}.commands"),
            "journal": await journal_text(postgres_url, name),
            "moves": postgres.sql(postgres_url, "SELECT * FROM moves"),
            "logs": "".join(service.log.read_text() for service in services),
        }
    for place, text in kept.items():
        assert moves[0]["pod"] in text, f"{place} shows nothing of the move"
        assert MARKER not in text, place
