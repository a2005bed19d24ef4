"""Options that several commands share. Each is also the environment variable ROOST_<NAME>."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

import typer

from roost.domain.controllers import parse_controller
from roost.domain.durations import parse_duration, parse_rate
from roost.domain.errors import InputError
from roost.domain.settings import Settings
from roost.domain.windows import parse_windows

T = TypeVar("T")


def option(flag: str, help: str, *aliases: str, **settings: Any) -> Any:
    envvar = "ROOST_" + flag.removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, *aliases, help=help, envvar=envvar, **settings)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter of a command into one option for each of its fields."""
    hints = get_type_hints(command, include_extras=True)
    groups = {name: hint for name, hint in hints.items() if is_dataclass(hint)}
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        parameter.replace(kind=keyword, annotation=hints[name])
        for name, parameter in inspect.signature(command).parameters.items()
        if name not in groups
    ]
    for group in groups.values():
        annotations = get_type_hints(group, include_extras=True)
        parameters += [
            inspect.Parameter(
                field.name,
                keyword,
                default=inspect.Parameter.empty if field.default is MISSING else field.default,
                annotation=annotations[field.name],
            )
            for field in fields(group)
        ]

    @wraps(command)
    def flattened(**given: Any) -> None:
        built = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})  # type: ignore[operator]
            for name, group in groups.items()
        }
        command(**given, **built)

    flattened.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flattened.__annotations__ = {p.name: p.annotation for p in parameters}
    return flattened


def parsed(flag: str, parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None


def plain_name(text: str | None) -> str | None:
    """A callback for an option that goes into a query."""
    if text is not None and not text.strip().isprintable():
        raise typer.BadParameter("it holds a control character or a byte that is not UTF-8")
    return text and text.strip()


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Output = Annotated[Format, option("--output", "The output's format.", "-o", case_sensitive=False)]
Top = Annotated[int, option("--top", "How many rows each table shows.", min=1)]
OnlyCluster = Annotated[str | None, option("--cluster", "Only this cluster.", callback=plain_name)]
Search = Annotated[
    str | None,
    option("--search", "Only rows that hold this literal text, in any case.", callback=plain_name),
]
OnlyNamespace = Annotated[
    str | None, option("--namespace", "Only pods in this namespace.", "-n", callback=plain_name)
]
Until = Annotated[str | None, option("--until", "Up to then, written like --since.")]
Kubeconfig = Annotated[
    Path | None, option("--kubeconfig", "Defaults to $KUBECONFIG, ~/.kube/config, then in-cluster.")
]
Context = Annotated[str | None, option("--context", "The kubeconfig context to use.")]
ClusterName = Annotated[str, option("--cluster", "The cluster's name in the fleet.")]
OwnNamespace = Annotated[
    str | None,
    option("--namespace", "Holds roost's Lease and pause switch. Defaults to the current one."),
]
Listen = Annotated[str, option("--listen", "HOST:PORT for health, metrics and the API.")]
DEFAULT_LISTEN = "127.0.0.1:8080"
PolicyPath = Annotated[
    str | None,
    option(
        "--policy",
        "'recommended', a DeschedulerPolicy or KubeDescheduler file, a folder of <cluster>.yaml "
        "files, or 'cluster' for the cluster's own KubeDescheduler.",
    ),
]
Enable = Annotated[list[str] | None, option("--enable", "Add a strategy to the policy.")]
Controllers = Annotated[
    list[str] | None,
    option("--controller", "Trust this controller to replace its pods.", metavar="KIND.GROUP"),
]
Surge = Annotated[bool, option("--surge", "Start the replacement first where a workload can.")]
SchedulerConfigPath = Annotated[
    Path | None, option("--scheduler-config", "The cluster's KubeSchedulerConfiguration.")
]
SettingsPath = Annotated[
    Path | None,
    option(
        "--settings",
        "A folder of default.yaml and <cluster>.yaml files, or one file, that set rate, window, "
        "schedulerConfig, surge and approval over the options.",
    ),
]


@dataclass(frozen=True)
class Source:
    kubeconfig: Kubeconfig = None
    context: Context = None
    filename: Annotated[
        list[str] | None,
        option(
            "--filename",
            "Read this file or folder, or - for standard input, instead of a cluster.",
            "-f",
        ),
    ] = None


@dataclass(frozen=True)
class Limits:
    """What the rebalancer and the executor each enforce."""

    apply: Annotated[bool, option("--apply", "Evict. Without it, this is a dry run.")] = False
    rate: Annotated[str, option("--rate", "The most evictions in a cluster over time.")] = "10/m"
    max_in_flight: Annotated[
        int, option("--max-in-flight", "The most open moves in a cluster.", min=1)
    ] = 10
    max_per_namespace: Annotated[
        int | None, option("--max-per-namespace", "The most open moves in a namespace.", min=1)
    ] = None
    max_per_node: Annotated[
        int | None, option("--max-per-node", "The most open moves from one node.", min=1)
    ] = None


@dataclass(frozen=True)
class Windows:
    window: Annotated[
        str | None,
        option("--window", "Move only then: 'Mon-Fri 22:00-06:00 Europe/Berlin; Sat 08:00-12:00'."),
    ] = None

    def texts(self) -> tuple[str, ...]:
        if self.window is None:
            return ()
        parsed("--window", parse_windows, self.window)
        return (self.window,)


@dataclass(frozen=True)
class Planning(Windows):
    """What every command that plans takes."""

    policy: PolicyPath = None
    enable: Enable = None
    scheduler_config: SchedulerConfigPath = None
    settings_path: SettingsPath = None
    cycle: Annotated[
        str | None,
        option("--cycle", "The window of per-cycle limits. Defaults to the policy's, or 10m."),
    ] = None
    settle: Annotated[
        str, option("--settle", "How long a destination must have been Ready and schedulable.")
    ] = "2m"
    confidence: Annotated[
        float, option("--confidence", "The least chance of a good landing.", min=0.01, max=1)
    ] = 0.99
    brake: Annotated[
        float,
        option("--brake", "Hold all while over this share of nodes is not Ready.", min=0, max=1),
    ] = 0.3
    allow_pending: Annotated[
        bool, option("--allow-pending", "Evict a hard violation even with nowhere to go.")
    ] = False
    controller: Controllers = None
    surge: Surge = False
    allow_downtime: Annotated[
        bool, option("--allow-downtime", "With --surge, evict a last replica that cannot surge.")
    ] = False

    def settings(self, limits: Limits | None = None, *, steer: bool = False) -> Settings:
        limits = limits or Limits()
        if not (0 < self.confidence <= 1 and 0 <= self.brake <= 1):
            raise InputError("--confidence and --brake take a number between 0 and 1")
        trusted = {parsed("--controller", parse_controller, each) for each in self.controller or ()}
        return Settings(
            apply=limits.apply,
            steer=steer,
            allow_pending=self.allow_pending,
            confidence=self.confidence,
            settle_s=parsed("--settle", parse_duration, self.settle),
            cycle_s=None if self.cycle is None else parsed("--cycle", parse_duration, self.cycle),
            rate=parsed("--rate", parse_rate, limits.rate),
            max_in_flight=limits.max_in_flight,
            max_per_namespace=limits.max_per_namespace,
            max_per_node=limits.max_per_node,
            windows=self.texts(),
            brake_share=self.brake,
            controllers=tuple(sorted(trusted)),
            surge=self.surge,
            allow_downtime=self.allow_downtime,
        )
