"""The network is cut in the middle of plain moves, surges and a drain. `-s` shows the times.

Between the edge and Kafka, and between the hub and Postgres; as a black hole and as a reset; for
a moment, and for longer than a command lives. The API server's audit log is the judge.
"""

import asyncio
import json
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from roost.sandbox.kafka import Kafka
from roost.sandbox.watch import is_ready
from tests.nodes.yard import Yard
from tests.support import manifests as m
from tests.support.deployed import deployed, everything_on
from tests.support.wire import BLACK_HOLE, RESET, Wire
from tests.surge.stage import is_released

RESUMES_WITHIN_S = 30
CUTS_S = 2, 25, 70
"""Less than any timeout; more than a heartbeat's; more than a command's life."""
READY_S = 2
REPLICAS = 3
APPS = "web", "db", "api"


class Wave:
    """`web` surges home, `db` is evicted home, and `api` surges off a node that is drained."""

    def __init__(self, cluster, number):
        self._cluster, self._number = cluster, number
        self._home, self._old = f"home-{number}", f"old-{number}"
        self.pods = {}

    def prepare(self):
        cluster, number = self._cluster, self._number
        cluster.kubelet.ready_seconds = 0
        pool = {"pool": str(number)}
        cluster.add(m.node(self._old, labels=pool))
        home = {"affinity": m.prefers(m.HOSTNAME, self._home), "nodeSelector": {"pool": "main"}}
        for app, build, where in (
            ("web", m.deployment, home),
            ("db", m.stateful_set, home),
            ("api", m.deployment, {"nodeSelector": pool}),
        ):
            labels = {"wave": str(number)}
            cluster.client.create(build(f"{app}-{number}", REPLICAS, labels=labels, **where))
            cluster.client.create(m.pdb(f"{app}-{number}", max_unavailable=1))
        for app in APPS:
            cluster.wait_ready(f"{app}-{number}", REPLICAS)
        self.pods = {pod["metadata"]["uid"]: pod for pod in self._pods()}
        cluster.add(m.node(f"new-{number}", labels=pool))
        cluster.kubelet.ready_seconds = READY_S

    def release(self):
        self._cluster.add(m.node(self._home, labels={"pool": "main"}))
        asked = {"metadata": {"annotations": {"roost.dev/drain": "true"}}}
        self._cluster.client.patch("Node", self._old, asked)

    def evictions(self):
        return [each for each in self._cluster.audit.evictions() if each.uid in self.pods]

    def is_midway(self):
        """A surge and the drain each have a pod released, and a plain move has evicted."""
        released = {pod["metadata"]["labels"]["app"] for pod in self._pods() if is_released(pod)}
        return len(released) == 2 and any(each.pod.startswith("db") for each in self.evictions())

    def is_over(self):
        nodes = Counter(pod["spec"].get("nodeName") for pod in self._pods() if is_ready(pod))
        return nodes == {self._home: 2 * REPLICAS, f"new-{self._number}": REPLICAS}

    def _pods(self):
        return self._cluster.client.list("Pod", labelSelector=f"wave={self._number}")


def start(roost, cluster, broker, to_kafka, database):
    roost.command("db", "upgrade", roost.storage)
    acting = "--apply", "--surge", "--rate=1000/m"
    edge = f"--kafka={to_kafka.address}", "--cluster=east", f"--kubeconfig={cluster.kubeconfig}"
    roost.start("watcher", *edge)
    roost.start("executor", *edge, *acting)
    roost.start("rebalancer", f"--kafka={broker.bootstrap}", database, "--settle=0", *acting)
    roost.wait_ready()


def cut_midway(yard, wave, wire, how, seconds):
    """The seconds from the cure until each workload evicts again, and a new move has too."""
    wave.prepare()
    wave.release()
    yard.wait(wave.is_midway, "all three kinds of work to be under way", 120)
    with wire.cut(how):
        time.sleep(seconds)
        assert len(wave.evictions()) < len(wave.pods), "nothing was left to resume"
    cured = time.time()
    yard.wait(wave.is_over, "the wave to end", 240)
    going = "SELECT id FROM operations WHERE ended_at IS NULL"
    yard.wait(lambda: not yard.sql(going), "the drain to end")
    fresh = {move["uid"] for move in opened(yard) if move["at"] > cured}
    first = {}
    for each in wave.evictions():
        if (after_s := each.time.timestamp() - cured) > 0:
            first.setdefault(each.pod.partition("-")[0], after_s)
            first.setdefault("a new move" if each.uid in fresh else "an open move", after_s)
    assert "a new move" in first
    return first


def opened(yard):
    rows = yard.sql("SELECT json_build_object('uid', pod_uid, 'at', opened_at) FROM moves")
    return map(json.loads, rows)


def judge_records(yard, broker, evictions):
    """Each eviction has its move, and all that Kafka has of the executor's outcomes is stored."""
    yard.wait_ended()
    landed = yard.sql("SELECT pod_uid FROM moves WHERE state = 'landed' AND evicted_at IS NOT NULL")
    assert sorted(landed) == sorted(each.uid for each in evictions)
    assert yard.sql(
        "SELECT count(*) FROM moves WHERE outcome_seq IS NULL AND state = 'landed'"
    ) == ["0"]
    sent = asyncio.run(everything_on(broker.bootstrap, "roost.east.events")).splitlines()
    events = [json.loads(line)["event"] for line in sent]
    outcomes = {(each["move"], each["result"]) for each in events if each["type"] == "Outcome"}
    stored = [
        json.loads(row)["change"]
        for row in yard.sql("SELECT entry FROM journal WHERE type = 'Outcome'")
    ]
    assert outcomes == {(each["move"], each["result"]) for each in stored}
    pods = {f"{pod['metadata']['uid']} {pod['spec']['nodeName']}" for pod in yard.cluster.pods()}
    assert set(yard.sql("SELECT uid || ' ' || node FROM placements")) == pods
    assert set(yard.sql("SELECT state FROM operations")) == {"done"}
    yard.verify()


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("link", ["edge to Kafka", "hub to Postgres"])
def test_no_extra_eviction_no_lost_record_and_work_resumes(cluster, postgres, postgres_url, link):
    with ExitStack() as stack:
        to_kafka, to_postgres = (stack.enter_context(Wire()) for _ in range(2))
        broker = stack.enter_context(Kafka(listeners={"EDGE": ("PLAINTEXT", to_kafka.port)}))
        to_kafka.target, to_postgres.target = broker.ports["EDGE"], postgres.port
        cluster.add(m.node("away", cpu=64, labels={"pool": "main"}))
        referee = stack.enter_context(cluster.referee())
        roost = stack.enter_context(deployed(storage=f"--database={postgres_url}"))
        yard = Yard(cluster, roost)
        yard.sql = lambda query: postgres.sql(postgres_url, query).splitlines()
        through = roost.storage.replace(f":{postgres.port}/", f":{to_postgres.port}/")
        start(roost, cluster, broker, to_kafka, through)

        wire, waves, times = to_kafka if "Kafka" in link else to_postgres, [], []
        for how in BLACK_HOLE, RESET:
            for seconds in CUTS_S:
                waves.append(Wave(cluster, len(waves)))
                first = cut_midway(yard, waves[-1], wire, how, seconds)
                times += first.values()
                said = ", ".join(f"{what} {after_s:.1f} s" for what, after_s in first.items())
                print(f"{link}, {how} for {seconds} s; evictions again: {said}", flush=True)

        evictions = cluster.audit.evictions()
        assert sorted(each.uid for each in evictions) == sorted(
            uid for w in waves for uid in w.pods
        )
        for number in range(len(waves)):
            assert [referee.most_down(f"{app}-{number}") for app in APPS] == [0, 1, 0]
        judge_records(yard, broker, evictions)
        ends = Counter(each["state"] for each in roost.moves())
        print(f"{len(evictions)} evictions; moves: {dict(ends)}")
        assert max(times) < RESUMES_WITHIN_S
