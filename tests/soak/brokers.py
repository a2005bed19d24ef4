"""Three Kafka brokers on loopback, under ZooKeeper or KRaft, with small heaps."""

import secrets
import signal
from concurrent.futures import ThreadPoolExecutor

from roost.sandbox.kafka_jars import KAFKA_VERSION, kafka_java
from roost.sandbox.processes import LOOPBACK, Service, accepts_connections, free_port

ZOOKEEPER_VERSION = "2.8.2"
# Sessions keep Kafka's defaults, since they decide how long a dead leader is missed.
_SETTINGS = {
    "auto.create.topics.enable": "false",
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.enable": "false",
}


class Brokers(Service):
    """`processes` has each broker by its address."""

    def __init__(self, *, zookeeper):
        self._zookeeper = zookeeper

    def _start(self, stack):
        version = ZOOKEEPER_VERSION if self._zookeeper else KAFKA_VERSION
        self._java = kafka_java(self.supervisor, version, heap_mib=192)
        self._cluster_id = secrets.token_urlsafe(16)
        ports = {node: free_port() for node in (1, 2, 3)}
        own = self._under_zookeeper(ports) if self._zookeeper else self._under_kraft(ports)
        with ThreadPoolExecutor() as pool:  # A quorum has to start together.
            started = pool.map(self._start_broker, ports, ports.values(), own)
            self.processes = dict(
                zip([(LOOPBACK, p) for p in ports.values()], started, strict=True)
            )
        self.bootstrap = ",".join(f"{host}:{port}" for host, port in self.processes)

    def _under_zookeeper(self, ports):
        port = free_port()
        settings = {"clientPortAddress": LOOPBACK, "clientPort": port, "dataDir": "zookeeper"}
        file = self._write("zookeeper", settings | {"admin.enableServer": "false"})
        command = [*self._java, "org.apache.zookeeper.server.ZooKeeperServerMain", file]
        self.supervisor.start("zookeeper", command, lambda: accepts_connections(port))
        return [{"broker.id": node, "zookeeper.connect": f"{LOOPBACK}:{port}"} for node in ports]

    def _under_kraft(self, ports):
        voters = {node: f"{LOOPBACK}:{free_port()}" for node in ports}
        return [
            {
                "node.id": node,
                "process.roles": "broker,controller",
                "controller.listener.names": "CONTROLLER",
                "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in voters.items()),
                "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{voters[node]}",
            }
            for node, port in ports.items()
        ]

    def _start_broker(self, node, port, own):
        door = f"PLAINTEXT://{LOOPBACK}:{port}"
        place = {"listeners": door, "advertised.listeners": door, "log.dirs": f"data-{node}"}
        file = self._write(f"broker-{node}", _SETTINGS | place | own)
        if not self._zookeeper:
            storage = [f"--config={file}", f"--cluster-id={self._cluster_id}"]
            self.supervisor.run([*self._java, "kafka.tools.StorageTool", "format", *storage])
        command = [*self._java, "kafka.Kafka", file]
        return self.supervisor.start(
            file.stem, command, lambda: accepts_connections(port), signal.SIGKILL
        )

    def _write(self, name, settings):
        file = self.folder / f"{name}.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return file
