"""Who is notified, and in what form. Only a receiver's name is ever stored or logged."""

import base64
import hmac
import html
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, Protocol
from urllib.parse import quote

import msgspec

from roost.domain.durations import format_moment
from roost.domain.errors import InputError
from roost.domain.moves import MoveState
from roost.domain.proposals import Proposal
from roost.journal.surge_steps import SurgeStep
from roost.runtime.terminal import counted
from roost.store.reports import BREAKER_CLOSED, BREAKER_OPENED, PROPOSED, Notice, OperationEnd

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
    PROPOSED: "Approval wanted",
    BREAKER_OPENED: "Breaker opened",
    BREAKER_CLOSED: "Breaker closed",
}


class Post(NamedTuple):
    headers: dict[str, str]
    body: bytes


@dataclass
class Dashboard:
    """Where people open it. `roost run` knows that only once it listens."""

    url: str = ""

    def page_of(self, cluster: str, proposal: Proposal) -> str:
        return (
            f"{self.url.rstrip('/')}/#/clusters/{quote(cluster, safe='')}/proposals/{proposal.id}"
        )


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
    dashboard: Dashboard = field(default_factory=Dashboard)

    def post(self, notice: Notice, wall: float) -> Post:
        body = msgspec.json.encode(_cloud_event(notice, self.dashboard))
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
    dashboard: Dashboard = field(default_factory=Dashboard)

    def post(self, notice: Notice, wall: float) -> Post | None:
        proposal = notice.proposal
        # The page of the one that it renews leads to it.
        if notice.type not in _NEWS or (proposal and proposal.renews):
            return None
        link = f" {self.dashboard.page_of(notice.cluster, proposal)}" if proposal else ""
        text = html.escape(_sentence(notice) + link, quote=False)  # the three that Slack decodes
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


def _cloud_event(notice: Notice, dashboard: Dashboard) -> dict[str, object]:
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
    if proposal := notice.proposal:
        event["subject"], data["proposal"] = proposal.id, _proposal_data(proposal)
        data["url"] = dashboard.page_of(notice.cluster, proposal)
    return event | {"data": data}


def _proposal_data(proposal: Proposal) -> dict[str, object]:
    moves = [
        {"namespace": move.namespace, "pod": move.pod, "from": move.from_node, "to": move.to}
        | {"surge": move.surge, "downtime": bool(move.downtime)}
        for move in proposal.moves
    ]
    return {
        "id": proposal.id,
        "strategy": proposal.strategy,
        "goal": proposal.goal,
        "gain": proposal.gain,
        "nodes": proposal.nodes,
        "moves": moves,
        "expires_at": format_moment(proposal.expires_at),
        "renews": proposal.renews or None,
    }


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
    if proposal := notice.proposal:
        down = sum(bool(move.downtime) for move in proposal.moves)
        size = counted(len(proposal.moves), "move") + (f", {down} with downtime" if down else "")
        parts.append(f": {proposal.goal} ({proposal.strategy}, {size}, proposal {proposal.id})")
    parts.append(f". {notice.detail[:_LONGEST_DETAIL]}")
    # Slack has no escape for @; a zero-width space keeps @channel from calling anyone.
    return " ".join("".join(parts).split()).replace("@", "@\N{ZERO WIDTH SPACE}")
