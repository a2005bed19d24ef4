"""Messages as JSON. Unknown fields are ignored, so that releases can run side by side."""

from typing import TypeVar

import msgspec
import structlog

from roost.bus.ports import MOST_UNPACKED_BYTES, Undecodable
from roost.domain.commands import CommandMessage, StepCommand
from roost.domain.errors import UnavailableError
from roost.domain.events import (
    MESSAGE_VERSION,
    EventMessage,
    ExecutorStatus,
    Outcome,
    Upserted,
    WatcherStatus,
)

MAX_RECORD_BYTES = 900_000
"""Below a broker's default limit of 1 MiB a batch."""
_MOST_REPORT_BYTES = 256 * 2**10
_LONGEST_NAME = 253
_REPORTS = (WatcherStatus, ExecutorStatus, Outcome)

log = structlog.get_logger()

_Message = TypeVar("_Message", EventMessage, CommandMessage)
_encoder = msgspec.json.Encoder()
_events = msgspec.json.Decoder(EventMessage)
_commands = msgspec.json.Decoder(CommandMessage)


class OversizeError(UnavailableError):
    """The picture cannot be completed until the object shrinks or goes."""


def encode(message: EventMessage | CommandMessage) -> bytes:
    raw = _encoder.encode(message)
    if len(raw) > MAX_RECORD_BYTES:
        raise OversizeError(
            f"{_subject(message)} needs {len(raw):,} bytes, and a message holds at most "
            f"{MAX_RECORD_BYTES:,}: make it smaller"
        )
    return raw


def decode_event(raw: bytes) -> EventMessage | Undecodable:
    if not raw:
        most = MOST_UNPACKED_BYTES // 2**20
        return Undecodable(
            raw, f"empty, or in a batch that is damaged or unpacks to over {most} MiB"
        )
    message = _decode(_events, raw)
    if isinstance(message, Undecodable):
        return message
    # The hub keeps these for as long as the cluster lasts, and stores some with every batch.
    if max(len(message.source), len(message.cluster_uid)) > _LONGEST_NAME:
        return Undecodable(raw, f"its source or cluster_uid is longer than {_LONGEST_NAME}")
    if len(raw) > _MOST_REPORT_BYTES and isinstance(message.event, _REPORTS):
        return Undecodable(
            raw, f"a heartbeat or an outcome larger than {_MOST_REPORT_BYTES:,} bytes"
        )
    return message


def decode_command(raw: bytes) -> CommandMessage | Undecodable:
    return _decode(_commands, raw)


def due_command(raw: bytes, *, earlier: bool, unexpired_at: float | None) -> CommandMessage | None:
    """The command, if its reader should see it. `earlier` ones were sent before it started."""
    message = decode_command(raw)
    if isinstance(message, Undecodable):
        log.warning("skipped a command that cannot be decoded", why=message.why)
        return None
    if not earlier:
        return message
    if unexpired_at is None or not isinstance(message.command, StepCommand):
        return None
    return message if message.command.expires_at > unexpired_at else None


def _decode(decoder: msgspec.json.Decoder[_Message], raw: bytes) -> _Message | Undecodable:
    if len(raw) > MAX_RECORD_BYTES:
        return Undecodable(raw[:MAX_RECORD_BYTES], f"larger than {MAX_RECORD_BYTES:,} bytes")
    try:
        message = decoder.decode(raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return Undecodable(raw, str(error)[:200])
    if not 1 <= message.version <= MESSAGE_VERSION:
        return Undecodable(raw, f"version {message.version}; this release reads {MESSAGE_VERSION}")
    return message


def _subject(message: EventMessage | CommandMessage) -> str:
    if isinstance(message, EventMessage) and isinstance(message.event, Upserted):
        fact = message.event.fact
        return f"{type(fact).__name__} {fact.key}"
    return "a message"
