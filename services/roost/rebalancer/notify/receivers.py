"""Who is notified, and in what form. Only a receiver's name is ever stored or logged."""

import base64
import hmac
import html
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

import msgspec

from roost.domain.errors import InputError
from roost.domain.moves import MoveState
from roost.journal.surge_steps import SurgeStep
from roost.runtime.terminal import counted
from roost.store.reports import BREAKER_CLOSED, BREAKER_OPENED, Notice, OperationEnd

_KEY_PREFIX = "whsec_"
_SHORTEST_KEY_BYTES = 24
_LONGEST_DETAIL = 1_000
_NEWS = {
    f"move.{MoveState.LANDED}": "Move landed",
    f"move.{MoveState.MISSED}": "Move missed",
    f"move.{MoveState.STUCK}": "Move stuck",
    f"move.{SurgeStep.UNDONE}": "Surge undone",
    f"operation.{OperationEnd.DONE}": "Operation done",
    f"operation.{OperationEnd.UNDONE}": "Operation undone",
    BREAKER_OPENED: "Breaker opened",
    BREAKER_CLOSED: "Breaker closed",
}


class Post(NamedTuple):
    headers: dict[str, str]
    body: bytes


class Receiver(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def url(self) -> str: ...

    def post(self, notice: Notice, wall: float) -> Post | None:
        """None for a notice that this receiver does not want."""


@dataclass(frozen=True)
class Webhook:
    """Structured CloudEvents, signed as Standard Webhooks are."""

    url: str = field(repr=False)
    key: bytes = field(repr=False)
    name: str = "webhook"

    def post(self, notice: Notice, wall: float) -> Post:
        body = msgspec.json.encode(_cloud_event(notice))
        signed = f"{notice.id}.{int(wall)}.".encode() + body
        signature = base64.b64encode(hmac.digest(self.key, signed, "sha256")).decode()
        headers = {
            "content-type": "application/cloudevents+json",
            "webhook-id": notice.id,
            "webhook-timestamp": str(int(wall)),
            "webhook-signature": f"v1,{signature}",
        }
        return Post(headers, body)


@dataclass(frozen=True)
class Slack:
    """Only the steps that a person would want to hear of."""

    url: str = field(repr=False)
    name: str = "slack"

    def post(self, notice: Notice, wall: float) -> Post | None:
        if notice.type not in _NEWS:
            return None
        text = html.escape(_sentence(notice), quote=False)  # the three that Slack decodes
        message = {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        return Post({"content-type": "application/json"}, msgspec.json.encode(message))


def signing_key(secret: str) -> bytes:
    """Standard Webhooks libraries decode the secret from base64, with or without its prefix."""
    try:
        key = base64.b64decode(secret.strip().removeprefix(_KEY_PREFIX), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY_BYTES:
        raise InputError(
            f"--webhook-secret-file must hold at least {_SHORTEST_KEY_BYTES} bytes in base64: "
            "make one with 'openssl rand -base64 32'"
        )
    return key


def _cloud_event(notice: Notice) -> dict[str, object]:
    event: dict[str, object] = {
        "specversion": "1.0",
        "id": notice.id,
        "source": f"/roost/clusters/{notice.cluster}",
        "type": f"roost.{notice.type}",
        "time": datetime.fromtimestamp(notice.at, UTC),
        "datacontenttype": "application/json",
    }
    data: dict[str, object] = {"cluster": notice.cluster, "detail": notice.detail}
    if move := notice.move:
        event["subject"] = f"{move.namespace}/{move.pod}"
        data["move"] = {
            "id": move.id,
            "namespace": move.namespace,
            "pod": move.pod,
            "workload": move.workload,
            "strategy": move.strategy,
            "state": move.state,
            "from": move.from_node,
            "to": move.to_node,
            "landed_on": move.landed_node,
            "surge": move.surge,
            "downtime": bool(move.downtime),
            "operation": move.operation or move.id,
        }
    if ended := notice.operation:
        event["subject"], data["operation"] = ended.id, ended
    return event | {"data": data}


def _sentence(notice: Notice) -> str:
    parts = [f"{_NEWS[notice.type]} in {notice.cluster}"]
    if move := notice.move:
        parts.append(f": {move.namespace}/{move.pod}")
        if move.state != SurgeStep.UNDONE:
            parts += [f" from {move.from_node}"] if move.from_node else []
            parts += [f" to {node}"] if (node := move.landed_node or move.to_node) else []
        way = ", surge" if move.surge else ", with downtime" if move.downtime else ""
        parts.append(f" ({move.strategy}{way}, move {move.id})")
    if ended := notice.operation:
        freed = f"{counted(len(ended.emptied), 'node')} emptied, " if ended.emptied else ""
        parts.append(f": {ended.goal} ({ended.strategy}, {freed}operation {ended.id})")
    parts.append(f". {notice.detail[:_LONGEST_DETAIL]}")
    # Slack has no escape for @; a zero-width space keeps @channel from calling anyone.
    return " ".join("".join(parts).split()).replace("@", "@\N{ZERO WIDTH SPACE}")
