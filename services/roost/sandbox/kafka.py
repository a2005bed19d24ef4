"""A real Kafka broker on loopback: one KRaft node."""

import secrets
import signal
from collections.abc import Mapping, Sequence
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

    `listeners` adds more, by name: each with its protocol, and the port of a proxy before it or
    None. `ports` then has theirs. `settings` and `java_options` are added to the broker's.
    """

    def __init__(
        self,
        users: Mapping[str, str] | None = None,
        *,
        listeners: Mapping[str, tuple[str, int | None]] | None = None,
        settings: Mapping[str, str] | None = None,
        java_options: Sequence[str] = (),
    ) -> None:
        self._users, self._java_options = users or {}, java_options
        self._settings = dict(settings or {})
        own = ["PLAINTEXT", "SASL_SSL"] if users else ["PLAINTEXT"]
        self._doors = {**{name: (name, None) for name in own}, **(listeners or {})}

    def tool(self, name: str, *arguments: str) -> str:
        """Run one of Kafka's tools with every right: `tool("AclCommand", "--list")`."""
        main = f"org.apache.kafka.tools.{name}"
        return self.supervisor.run(
            [*self._java, main, f"--bootstrap-server={self._plain_address}", *arguments]
        )

    def _start(self, stack: ExitStack) -> None:
        self._java = kafka_java(self.supervisor)
        self.ports = {name: free_port() for name in self._doors}
        self._plain_address = f"{LOOPBACK}:{self.ports['PLAINTEXT']}"
        self.bootstrap = f"{LOOPBACK}:{self.ports.get('SASL_SSL', self.ports['PLAINTEXT'])}"
        settings = _SETTINGS | self._listeners() | (self._security() if self._users else {})
        settings |= self._settings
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
            [*self._java, *self._java_options, "kafka.Kafka", config],
            lambda: all(map(accepts_connections, self.ports.values())),
            signal.SIGTERM,
        )

    def _listeners(self) -> dict[str, str]:
        controller = f"{LOOPBACK}:{free_port()}"
        bound, advertised, protocols = [f"CONTROLLER://{controller}"], [], ["CONTROLLER:PLAINTEXT"]
        for name, (protocol, proxy) in self._doors.items():
            bound.append(f"{name}://{LOOPBACK}:{self.ports[name]}")
            advertised.append(f"{name}://{LOOPBACK}:{proxy or self.ports[name]}")
            protocols.append(f"{name}:{protocol}")
        return {
            "listeners": ",".join(bound),
            "advertised.listeners": ",".join(advertised),
            "listener.security.protocol.map": ",".join(protocols),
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
