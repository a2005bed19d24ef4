"""`roost executor`."""

import re
from dataclasses import dataclass
from typing import Annotated

from roost.bus.topics import check_cluster_name
from roost.cli.kafka import KafkaOptions, open_edge
from roost.cli.options import (
    ClusterName,
    Context,
    Kubeconfig,
    Limits,
    OwnNamespace,
    Surge,
    Windows,
    option,
    parsed,
    with_groups,
)
from roost.cli.service import ServiceOptions
from roost.domain.durations import parse_rate
from roost.domain.errors import InputError
from roost.domain.scope import NAMESPACE
from roost.executor.options import DEFAULT_SERVICE, SteeringOptions
from roost.executor.rules import Rules
from roost.runtime.health import Readiness
from roost.runtime.listening import EVERY_ADDRESS

_IN_CLUSTER_LISTEN = ":8443"
_ADDRESS = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]{1,253})):([0-9]{1,5})")


@dataclass(frozen=True)
class SteerOptions:
    steer: Annotated[
        bool, option("--steer", "Steer replacements with an admission webhook and a nomination.")
    ] = False
    steer_url: Annotated[
        str | None,
        option("--steer-url", "Serve the webhook at https://HOST:PORT and register it there."),
    ] = None
    steer_listen: Annotated[
        str | None,
        option(
            "--steer-listen", f"HOST:PORT to bind; by default the URL, or {_IN_CLUSTER_LISTEN}."
        ),
    ] = None
    steer_service: Annotated[
        str, option("--steer-service", "Without a URL, the Service in front of the webhook.")
    ] = DEFAULT_SERVICE

    def steering(self) -> SteeringOptions | None:
        """None when steering is off. A URL turns it on too."""
        if not (self.steer or self.steer_url):
            return None
        url = (self.steer_url or "").strip().lower().removesuffix("/")
        if url and not url.startswith("https://"):
            raise InputError("--steer-url must be https://HOST:PORT; webhooks need TLS")
        listen = _address("--steer-url", url.removeprefix("https://")) if url else None
        if self.steer_listen or not listen:
            text = (self.steer_listen or _IN_CLUSTER_LISTEN).strip().lower()
            everywhere = f"[{EVERY_ADDRESS}]" if text.startswith(":") else ""
            listen = _address("--steer-listen", everywhere + text)
        return SteeringOptions(listen, url or None, _name("--steer-service", self.steer_service))


def _address(flag: str, text: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(text)
    if match is None or not 0 < int(match[3]) < 2**16:
        raise InputError(f"{flag} needs a host and a port and nothing more, such as 10.0.0.5:8443")
    return match[1] or match[2], int(match[3])


def _name(flag: str, text: str) -> str:
    if not NAMESPACE.fullmatch(text):
        raise InputError(f"{flag}: {text[:80]!r} is not a name; use a-z, 0-9 and inner hyphens")
    return text


def own_namespace(given: str | None, current: str) -> str:
    return _name("--namespace", given or current)


def executor_rules(limits: Limits, windows: Windows, *, surge: bool) -> Rules:
    return Rules(
        apply=limits.apply,
        rate=parsed("--rate", parse_rate, limits.rate),
        max_in_flight=limits.max_in_flight,
        max_per_namespace=limits.max_per_namespace,
        max_per_node=limits.max_per_node,
        windows=windows.texts(),
        surge=surge,
    )


@with_groups
def command(
    kafka: KafkaOptions,
    limits: Limits,
    windows: Windows,
    steer: SteerOptions,
    service: ServiceOptions,
    cluster: ClusterName = "default",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: OwnNamespace = None,
    surge: Surge = False,
) -> None:
    """Check the hub's commands against one cluster, and evict."""
    check_cluster_name(cluster)
    kafka.config()
    rules, steering = executor_rules(limits, windows, surge=surge), steer.steering()

    async def serve(readiness: Readiness) -> None:
        from roost.executor.service import run_executor
        from roost.kube.client import connect

        async with (
            open_edge(kafka, cluster, readiness) as edge,
            connect(kubeconfig, context, readiness) as client,
        ):
            home = own_namespace(namespace, client.namespace)
            await run_executor(client, edge, home, rules, steering, readiness)

    service.run("executor", serve)
