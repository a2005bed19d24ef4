"""descheduler's flags in Go's spellings, and the few of roost's own that go with them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from roost.cli.options import (
    Controllers,
    Limits,
    Planning,
    SchedulerConfigPath,
    Windows,
    option,
    parsed,
)
from roost.cli.service import MetricsTokenFile
from roost.domain.durations import parse_duration
from roost.domain.errors import InputError
from roost.domain.settings import Settings
from roost.runtime.logs import LogFormat, LogLevel

_TRUE = ("1", "t", "T", "true", "TRUE", "True")
_FALSE = ("0", "f", "F", "false", "FALSE", "False")
_SWITCHES = ("--dry-run", "--leader-elect", "--disable-metrics", "--allow-pending")
_IGNORED_SWITCHES = (
    "--disable-http2-serving",
    "--enable-http2",
    "--log-json-split-stream",
    "--log-text-split-stream",
    "--otel-fallback-no-op-on-error",
    "--permit-address-sharing",
    "--permit-port-sharing",
)
_IGNORED_VALUES = (
    "--cert-dir",
    "--client-connection-burst",
    "--client-connection-qps",
    "--http2-max-streams-per-connection",
    "--log-flush-frequency",
    "--log-json-info-buffer-size",
    "--log-text-info-buffer-size",
    "--otel-collector-endpoint",
    "--otel-sample-rate",
    "--otel-service-name",
    "--otel-trace-namespace",
    "--otel-transport-ca-cert",
    "--tls-cipher-suites",
    "--tls-curve-preferences",
    "--tls-sni-cert-key",
    "--vmodule",
)
_BACKGROUND = "EvictionsInBackground"
_GATES = (_BACKGROUND, "AllAlpha", "AllBeta")
_DEBUG_VERBOSITY = 4


def translate(given: Sequence[str]) -> tuple[list[str], list[str]]:
    """The arguments as Typer reads them, and the flags that were dropped for having no effect."""
    kept: list[str] = []
    ignored: list[str] = []
    words = iter(given)
    for word in words:
        name, equals, value = word.partition("=")
        if name.startswith("--"):
            name = name.replace("_", "-")
        if name in _IGNORED_SWITCHES or name in _IGNORED_VALUES:
            ignored.append(name)
            # To swallow a --dry-run as the value would turn a trial into evictions.
            if name in _IGNORED_VALUES and not equals and next(words, "--").startswith("--"):
                raise InputError(f"{name} needs a value; write {name}=VALUE")
        elif name in _SWITCHES and not equals:
            kept.append(f"{name}=true")
        else:
            kept.append(("--v" if name == "-v" else name) + equals + value)
    return kept, ignored


def is_on(flag: str, text: str) -> bool:
    if text not in _TRUE + _FALSE:
        raise InputError(f"{flag}: {text[:60]!r} is not a switch's value; write true or false")
    return text in _TRUE


def _switch(flag: str, help: str) -> Any:
    return option(flag, help, metavar="[=true|false]")


@dataclass(frozen=True)
class Run:
    word: Annotated[str | None, typer.Argument(metavar="[version]", show_default=False)] = None
    policy_config_file: Annotated[str, option("--policy-config-file", "The policy.")] = ""
    descheduling_interval: Annotated[
        str, option("--descheduling-interval", "The cycle of the limits. 0 runs to rest and exits.")
    ] = "0"
    dry_run: Annotated[str, _switch("--dry-run", "Only log what would be evicted.")] = "false"
    kubeconfig: Annotated[
        str, option("--client-connection-kubeconfig", "Defaults to in-cluster.", "--kubeconfig")
    ] = ""
    feature_gates: Annotated[list[str] | None, option("--feature-gates", f"{_BACKGROUND}=true")] = (
        None
    )
    verbosity: Annotated[int, option("--v", "From 4 up, debug lines too.", "-v", min=0)] = 0
    logging_format: Annotated[LogFormat, option("--logging-format", "The log's format.")] = (
        LogFormat.TEXT
    )

    @property
    def apply(self) -> bool:
        return not is_on("--dry-run", self.dry_run)

    @property
    def interval_s(self) -> float:
        return parsed("--descheduling-interval", parse_duration, self.descheduling_interval)

    @property
    def log_level(self) -> LogLevel:
        return LogLevel.DEBUG if self.verbosity >= _DEBUG_VERBOSITY else LogLevel.INFO

    @property
    def background_evictions(self) -> bool:
        gates = {}
        for pair in filter(None, ",".join(self.feature_gates or ()).replace(" ", "").split(",")):
            gate, _, value = pair.partition("=")
            if gate not in _GATES:
                raise InputError(f"--feature-gates: unknown gate {gate[:60]!r}; use {_BACKGROUND}")
            gates[gate] = is_on(f"--feature-gates {gate}", value)
        return gates.get(_BACKGROUND, gates.get("AllAlpha", False))

    def check(self) -> None:
        if not self.policy_config_file:
            raise InputError("no policy is given: add --policy-config-file FILE")
        if not self.kubeconfig and "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise InputError(
                "this is not a pod, and a command that evicts by default does not read KUBECONFIG: "
                "add --kubeconfig FILE"
            )


@dataclass(frozen=True)
class Election:
    elect: Annotated[str, _switch("--leader-elect", "Act only while holding the Lease.")] = "false"
    lease_duration: Annotated[
        str, option("--leader-elect-lease-duration", "How long a Lease lasts unrenewed.")
    ] = "137s"
    renew_deadline: Annotated[
        str, option("--leader-elect-renew-deadline", "Stop acting if unrenewed for this long.")
    ] = "107s"
    retry_period: Annotated[
        str, option("--leader-elect-retry-period", "The time between attempts.")
    ] = "26s"
    lock: Annotated[str, option("--leader-elect-resource-lock", "Only leases.")] = "leases"
    lease_name: Annotated[str, option("--leader-elect-resource-name", "The Lease's name.")] = (
        "descheduler"
    )
    lease_namespace: Annotated[
        str, option("--leader-elect-resource-namespace", "The Lease's namespace.")
    ] = "kube-system"

    def seconds(self, interval_s: float) -> tuple[int, float, float] | None:
        """The duration, the deadline and the period, or None without an election."""
        if not is_on("--leader-elect", self.elect):
            return None
        if not interval_s:
            raise InputError("--leader-elect needs an interval: add --descheduling-interval 5m")
        if self.lock != "leases":
            raise InputError("--leader-elect-resource-lock can only be leases; leave it out")
        duration = int(parsed("--leader-elect-lease-duration", parse_duration, self.lease_duration))
        deadline = parsed("--leader-elect-renew-deadline", parse_duration, self.renew_deadline)
        period = parsed("--leader-elect-retry-period", parse_duration, self.retry_period)
        if not 0 < period < deadline < duration:
            raise InputError(
                "the election's times are out of order; give 0 < --leader-elect-retry-period < "
                "--leader-elect-renew-deadline < --leader-elect-lease-duration"
            )
        return duration, deadline, period


@dataclass(frozen=True)
class Serving:
    bind_address: Annotated[str, option("--bind-address", "Where to serve HTTPS.")] = "0.0.0.0"
    secure_port: Annotated[
        int, option("--secure-port", "For /healthz and /metrics. 0 is off.", min=0, max=65535)
    ] = 10258
    disable_metrics: Annotated[str, _switch("--disable-metrics", "Serve no /metrics.")] = "false"
    tls_cert_file: Annotated[str, option("--tls-cert-file", "Defaults to a self-signed one.")] = ""
    tls_private_key_file: Annotated[str, option("--tls-private-key-file", "Its key.")] = ""
    tls_min_version: Annotated[str, option("--tls-min-version", "Such as VersionTLS13.")] = ""


@dataclass(frozen=True)
class Own(Windows):
    """descheduler has none of these. As ROOST_* variables they leave its arguments untouched."""

    max_run: Annotated[str, option("--max-run", "With no interval, exit after this long.")] = "30m"
    metrics_token_file: MetricsTokenFile = None
    rate: Annotated[str, option("--rate", "The most evictions over time.")] = Limits.rate
    max_in_flight: Annotated[int, option("--max-in-flight", "The most open moves.", min=1)] = (
        Limits.max_in_flight
    )
    settle: Annotated[str, option("--settle", "How long a destination must have been Ready.")] = (
        Planning.settle
    )
    allow_pending: Annotated[
        str, _switch("--allow-pending", "Evict a hard violation even with nowhere to go.")
    ] = "false"
    scheduler_config: SchedulerConfigPath = None
    controller: Controllers = None

    @property
    def max_run_s(self) -> float:
        if not (seconds := parsed("--max-run", parse_duration, self.max_run)):
            raise InputError("--max-run must be above zero; write one like 30m")
        return seconds

    def settings(self, run: Run) -> Settings:
        """A run that ends is one cycle, however long it takes."""
        planning = Planning(
            window=self.window,
            cycle=run.descheduling_interval if run.interval_s else self.max_run,
            settle=self.settle,
            allow_pending=is_on("--allow-pending", self.allow_pending),
            controller=self.controller,
        )
        return planning.settings(Limits(run.apply, self.rate, self.max_in_flight))
