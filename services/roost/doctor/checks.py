"""The checks of `roost doctor`. Each gives a detail or a `Note`, or raises what is wrong."""

import time
from base64 import b64decode
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from cryptography import x509

from roost.bus.kafka.checks import check_topics
from roost.bus.kafka.config import KafkaConfig
from roost.domain.errors import ForbiddenError, RoostError
from roost.domain.facts import KubeDescheduler
from roost.domain.marks import PASSING_MARKS, stamp_on
from roost.domain.openshift import own_descheduler
from roost.domain.versions import parse_version
from roost.executor.certificate import RENEW_BEFORE
from roost.executor.kube_port import KubePort
from roost.kube.client import KubeClient
from roost.kube.gates import GATE_TIMEOUT_S
from roost.kube.kept_pauses import read_kept
from roost.kube.lookup import list_facts
from roost.kube.marked_pods import list_gated, list_released
from roost.kube.pause import PAUSE_SWITCH, read_pause
from roost.kube.rights import EXPLAINING, Right, missing_rights
from roost.kube.stored import Json
from roost.kube.webhooks import WEBHOOK, probe, stored_configuration
from roost.runtime.terminal import counted
from roost.scheduling.predictability import OLDEST_VERSION
from roost.store.address import Address
from roost.store.reports import Mode
from roost.store.schema import latest_revision, open_database
from roost.store.status import list_clusters

_DAY_S = 86_400
_RIGHTS_SHOWN = 12
_ONLY_ON_OPENSHIFT = "/apis/security.openshift.io/v1"
_CHANGING_OWNERS = Right("delete", "pods")
"""OpenShift's admission asks for it when a release or its undo changes a pod's owners."""
_UNDO_S = 30
_UNMARK_S = 60


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str


class Note(str):
    """A detail that deserves a look, but does not stop roost."""


async def judged(name: str, check: Awaitable[str]) -> Check:
    try:
        detail = await check
    except RoostError as error:
        return Check(name, Status.FAILED, str(error))
    return Check(name, Status.WARNING if isinstance(detail, Note) else Status.OK, str(detail))


def version(found: str) -> Check:
    if (parse_version(found) or (0, 0)) >= OLDEST_VERSION:
        return Check("version", Status.OK, f"Kubernetes {found}")
    oldest = ".".join(map(str, OLDEST_VERSION))
    detail = f"on Kubernetes {found} no landing can be predicted; upgrade to {oldest} or later"
    return Check("version", Status.FAILED, detail)


async def rights(client: KubeClient, needed: set[Right], *, surge: bool) -> str:
    if surge and (await client.request("GET", _ONLY_ON_OPENSHIFT)).ok:
        needed = needed | {_CHANGING_OWNERS}
    missing = await missing_rights(client, needed)
    if not missing:
        return f"these credentials have all {len(needed)}"
    named = ", ".join(map(str, missing[:_RIGHTS_SHOWN]))
    if len(missing) > _RIGHTS_SHOWN:
        named += f" and {len(missing) - _RIGHTS_SHOWN} more"
    if EXPLAINING.issuperset(missing):
        return Note(f"may not {named}; grant this for advice on Karpenter's node pools")
    raise RoostError(f"may not {named}; grant this (docs/install.md, Rights)")


async def pause_switch(client: KubeClient, namespace: str) -> str:
    if paused := await read_pause(client, namespace):
        return Note(f"{paused}; to go on, `kubectl -n {namespace} delete configmap {PAUSE_SWITCH}`")
    # A dry run and a watcher have no right to the ledger.
    with suppress(ForbiddenError):
        for pause in (await read_kept(client, namespace)).standing:
            cure = f"`roost resume` at the hub, or here with --namespace {namespace} --pause"
            return Note(f"{pause}, at a hub; to go on, {cure} {pause.id}")
    return f"not set in {namespace}"


async def gates(client: KubeClient) -> str:
    # Every service should have lifted a gate long before it is this old.
    due = client.now() - 3 * GATE_TIMEOUT_S
    overdue = [pod for pod in await list_gated(client) if pod.created < due]
    if overdue:
        raise RoostError(
            f"roost's gate keeps {counted(len(overdue), 'pod')} Pending, such as "
            f"{overdue[0].namespace}/{overdue[0].name}; run `roost ungate`"
        )
    return "no pod is stuck behind roost's gate"


async def releases(client: KubeClient) -> str:
    due, released = client.now() - _UNDO_S, await list_released(client)
    if overdue := [pod for pod in released if pod.released and pod.released.until < due]:
        raise RoostError(
            f"nothing took back {counted(len(overdue), 'released pod')} in time, such as "
            f"{overdue[0].namespace}/{overdue[0].name}; run `roost ungate`"
        )
    return f"{counted(len(released), 'pod')} released, none overdue"


async def marks(client: KubeClient) -> str:
    due, marked = client.now() - _UNMARK_S, await KubePort(client, "").list_marked_nodes()
    stamps = ((node.name, stamp_on(node, mark)) for node in marked for mark in PASSING_MARKS)
    if overdue := sorted({name for name, stamp in stamps if stamp and stamp.until < due}):
        raise RoostError(
            f"nothing lifted roost's mark from {counted(len(overdue), 'node')} in time, such as "
            f"{overdue[0]}; run `roost ungate`"
        )
    return f"{counted(len(marked), 'node')} draining or making room, none overdue"


async def webhook(client: KubeClient, namespace: str) -> str:
    if any(each.get("failurePolicy") != "Ignore" for each in await _webhooks(client)):
        raise RoostError(
            f"no pod can be created while {WEBHOOK} is down; set its failurePolicy to Ignore"
        )
    await probe(client, namespace)
    return "the API server reaches it"


async def certificate(client: KubeClient) -> str:
    bundle = (await _webhooks(client))[0]["clientConfig"].get("caBundle", "")
    cure = "start an executor with --apply and --steer, which renews it"
    try:
        trusted = x509.load_pem_x509_certificates(b64decode(bundle))
    except ValueError:
        raise RoostError(f"the caBundle of {WEBHOOK} holds no certificate; {cure}") from None
    end = max(each.not_valid_after_utc for each in trusted)
    left_s = end.timestamp() - client.now()
    if left_s < 0:
        raise RoostError(f"it expired on {end:%Y-%m-%d}; {cure}")
    if left_s < RENEW_BEFORE.total_seconds() - _DAY_S:
        return Note(f"it expires on {end:%Y-%m-%d}; {cure}")
    return f"valid until {end:%Y-%m-%d}"


async def _webhooks(client: KubeClient) -> list[Json]:
    stored = stored_configuration(client)
    if found := (await stored.read() or {}).get("webhooks"):
        return list(found)
    raise RoostError(
        f"{stored.title} does not exist; set steering.enabled and apply in the Helm chart, or "
        "start an executor with --steer-url"
    )


async def read_descheduler(client: KubeClient) -> KubeDescheduler | None:
    return own_descheduler(await list_facts(client, KubeDescheduler, None))


async def database(address: Address) -> tuple[Check, list[str]]:
    """Also gives the clusters that it knows."""
    async with open_database(address) as opened:
        clusters = await list_clusters(opened, time.time())
    names = [each.name for each in clusters if each.mode is not Mode.RETIRED]
    detail = f"{address} has schema {latest_revision()} and {counted(len(names), 'cluster')}"
    return Check("database", Status.OK, detail), names


async def topics(config: KafkaConfig, cluster: str, end: Literal["edge", "hub"]) -> list[Check]:
    checks = []
    for found in await check_topics(config, cluster, end):
        status = Status.FAILED if found.problem else Status.WARNING if found.warning else Status.OK
        detail = found.problem or found.warning or f"the {end} can use it"
        checks.append(Check(found.topic, status, detail))
    return checks
