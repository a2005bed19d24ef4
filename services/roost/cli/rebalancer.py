"""`roost rebalancer`, and its wiring, which `roost run` shares."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from roost.cli.db import DatabaseOptions
from roost.cli.kafka import KafkaOptions, open_hub
from roost.cli.notify import NotifyOptions
from roost.cli.options import Limits, Planning, option, parsed, with_groups
from roost.cli.service import ServiceOptions
from roost.domain.durations import parse_duration
from roost.domain.errors import InputError
from roost.domain.facts import KubeDescheduler
from roost.domain.quantities import parse_quantity
from roost.domain.settings import Approval, Settings
from roost.runtime.health import Readiness

if TYPE_CHECKING:
    from roost.rebalancer.options import JournalSize, RebalancerOptions

SMALLEST_JOURNAL = 2**20

Steer = Annotated[
    bool, option("--steer", "Changes no move: a cluster is steered if its executor has --steer.")
]


@dataclass(frozen=True)
class HubOptions:
    approval: Annotated[
        Approval,
        option(
            "--approval",
            "With manual, what a strategy would start waits for `roost approve`.",
            case_sensitive=False,
        ),
    ] = Approval.AUTO
    fleet_max_in_flight: Annotated[
        int | None,
        option("--fleet-max-in-flight", "The most open moves in all clusters together.", min=1),
    ] = None
    max_cluster_memory: Annotated[
        str, option("--max-cluster-memory", "The most that one cluster's objects may take.")
    ] = "1Gi"
    max_cluster_rate: Annotated[
        int, option("--max-cluster-rate", "The most messages a second from one cluster.", min=10)
    ] = 5000
    retention: Annotated[str, option("--retention", "How far back the journal reaches.")] = "30d"
    journal_size: Annotated[
        str | None,
        option(
            "--journal-size",
            "The most that all journals may take: 7Gi, or 70% of SQLite's disk.",
            metavar="SIZE",
        ),
    ] = None


def rebalancer_options(
    hub: HubOptions, planning: Planning, settings: Settings, notify: NotifyOptions
) -> "RebalancerOptions":
    """Reads the policy and the settings, so that a broken one stops the start."""
    from roost.journal.entries import Configured
    from roost.rebalancer.allowance import Allowance
    from roost.rebalancer.options import RebalancerOptions
    from roost.runtime.policy_files import PolicySource, load_scheduler_config
    from roost.runtime.settings_files import SettingsSource

    retention_s = parsed("--retention", parse_duration, hub.retention)
    if retention_s < 1:
        raise InputError("--retention must be at least 1s; write one like 30d")
    settings = replace(settings, approval=hub.approval)
    size = parse_journal_size(hub.journal_size) if hub.journal_size else None
    memory = int(parsed("--max-cluster-memory", parse_quantity, hub.max_cluster_memory))
    if not 2**20 <= memory < 2**63:
        raise InputError("--max-cluster-memory must be at least 1Mi; write one like 1Gi")
    allowance = Allowance(memory, hub.max_cluster_rate)
    policies = PolicySource(planning.policy, planning.enable)
    scheduler = load_scheduler_config(planning.scheduler_config)
    files = SettingsSource(planning.settings_path) if planning.settings_path else None

    def configure(cluster: str, resource: KubeDescheduler | None) -> Configured:
        policy = policies.for_cluster(cluster, resource)
        configured = Configured(policy, settings, scheduler, policies.provenance(cluster))
        return files.over(configured, cluster) if files else configured

    return RebalancerOptions(
        configure,
        hub.fleet_max_in_flight,
        retention_s,
        notify.receivers(),
        journal_size=size,
        allowance=allowance,
    )


def parse_journal_size(size: str) -> "JournalSize":
    """A unit left out would cost all history, so a tiny size is refused."""
    from roost.rebalancer.options import JournalSize

    if share := re.fullmatch(r"([1-9][0-9]?)%", size.strip()):
        return JournalSize(percent=int(share[1]))
    with suppress(InputError):
        if SMALLEST_JOURNAL <= (count := int(parse_quantity(size))) < 2**63:
            return JournalSize(bytes=count)
    raise InputError("--journal-size must be at least 1Mi, such as 7Gi, or 70% of SQLite's disk")


@with_groups
def command(
    where: DatabaseOptions,
    kafka: KafkaOptions,
    planning: Planning,
    limits: Limits,
    hub: HubOptions,
    notify: NotifyOptions,
    service: ServiceOptions,
    steer: Steer = False,
) -> None:
    """Journal each cluster's events and decide its moves. Several may share a fleet."""
    if not (where.database or where.data_dir):
        raise InputError("no database is given: add --database URL")
    address = where.address()
    kafka.config()

    async def serve(readiness: Readiness) -> None:
        from roost.rebalancer.service import run_rebalancer
        from roost.store.schema import serve_database

        options = rebalancer_options(hub, planning, planning.settings(limits, steer=steer), notify)
        async with open_hub(kafka, readiness) as bus, serve_database(address, readiness) as db:
            await run_rebalancer(bus, db, options, readiness)

    service.run("rebalancer", serve)
