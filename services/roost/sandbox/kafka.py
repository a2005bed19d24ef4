"""A real Kafka broker on loopback: one KRaft node."""

import secrets
import signal
from collections.abc import Mapping
from contextlib import ExitStack

from roost.sandbox.certificates import write_identity
from roost.sandbox.kafka_jars import kafka_java
from roost.sandbox.processes import LOOPBACK, Service, accepts_connections, free_port

SUPER_USER = "admin"
_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "log.dirs": "data",
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "log.cleaner.dedupe.buffer.size": str(4 << 20),
    # A killed broker may register again only after its old session has run out.
    "broker.session.timeout.ms": "6000",
    "broker.heartbeat.interval.ms": "500",
}


class Kafka(Service):
    """Clients connect to `bootstrap`. `process` can be stopped and started, keeping the data.

    With `users` (name to password), `bootstrap` demands TLS, trusted through `ca_file`, and SASL
    PLAIN or SCRAM. Only a user named SUPER_USER may then do anything that no ACL allows.
    """

    def __init__(self, users: Mapping[str, str] | None = None) -> None:
        self._users = users or {}

    def tool(self, name: str, *arguments: str) -> str:
        """Run one of Kafka's tools with every right: `tool("AclCommand", "--list")`."""
        main = f"org.apache.kafka.tools.{name}"
        return self.supervisor.run(
            [*self._java, main, f"--bootstrap-server={self._plain_address}", *arguments]
        )

    def _start(self, stack: ExitStack) -> None:
        self._java = kafka_java(self.supervisor)
        self._ports = {"PLAINTEXT": free_port()}
        if self._users:
            self._ports["SASL_SSL"] = free_port()
        self._plain_address = f"{LOOPBACK}:{self._ports['PLAINTEXT']}"
        self.bootstrap = f"{LOOPBACK}:{self._ports.get('SASL_SSL', self._ports['PLAINTEXT'])}"
        settings = _SETTINGS | self._listeners() | (self._security() if self._users else {})
        config = self.folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        scram_users = [
            f"--add-scram={mechanism}=[name={name},password={password}]"
            for name, password in self._users.items()
            for mechanism in _SCRAM
        ]
        storage = [f"--config={config}", f"--cluster-id={secrets.token_urlsafe(16)}", *scram_users]
        self.supervisor.run([*self._java, "kafka.tools.StorageTool", "format", *storage])
        self.process = self.supervisor.start(
            "kafka",
            [*self._java, "kafka.Kafka", config],
            lambda: all(map(accepts_connections, self._ports.values())),
            signal.SIGTERM,
        )

    def _listeners(self) -> dict[str, str]:
        controller = f"{LOOPBACK}:{free_port()}"
        public = ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in self._ports.items())
        return {
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "controller.quorum.voters": f"1@{controller}",
        }

    def _security(self) -> dict[str, str]:
        self.ca_file, key_file = write_identity(self.folder)
        key_store = self.folder / "identity.pem"
        key_store.write_bytes(key_file.read_bytes() + self.ca_file.read_bytes())
        accounts = " ".join(f'user_{name}="{password}"' for name, password in self._users.items())
        modules = {"PLAIN": f"plain.PlainLoginModule required {accounts}"}
        modules |= dict.fromkeys(_SCRAM, "scram.ScramLoginModule required")
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": key_store.name,
            "sasl.enabled.mechanisms": ",".join(modules),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            # The broker talks to itself, and to `tool`, anonymously on its plain listener.
            "super.users": f"User:{SUPER_USER};User:ANONYMOUS",
        } | {
            f"listener.name.sasl_ssl.{mechanism.lower()}.sasl.jaas.config": (
                f"org.apache.kafka.common.security.{module};"
            )
            for mechanism, module in modules.items()
        }
