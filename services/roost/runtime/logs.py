"""One line an event on standard error: JSON, or readable on a terminal."""

import logging
import re
import sys
from enum import StrEnum
from typing import Any

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from roost.runtime.terminal import printable


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class LogFormat(StrEnum):
    AUTO = "auto"
    JSON = "json"
    TEXT = "text"


# These report every failed attempt, and at debug level their payloads. The adapters report an
# outage themselves, once.
_SILENCED = ("aiokafka", "botocore", "psycopg", "sqlalchemy.pool", "urllib3")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^\s/@:]*(?::[^\s@]{0,2000})?(?:@[^\s/@]*)*@")
_SECRET_PARAMETER = re.compile(r"((?:password|token|secret)=)[^\s&]+", re.IGNORECASE)


def configure_logging(
    level: LogLevel = LogLevel.INFO, log_format: LogFormat = LogFormat.AUTO
) -> None:
    terminal = sys.stderr.isatty()
    readable = log_format == LogFormat.TEXT or (log_format == LogFormat.AUTO and terminal)
    stamp: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
    ]
    render: list[Processor] = (
        [_escape, structlog.dev.ConsoleRenderer(colors=terminal, sort_keys=False)]
        if readable
        else [structlog.processors.JSONRenderer()]
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(
            foreign_pre_chain=[*stamp, structlog.stdlib.add_logger_name],
            processors=[
                formatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                _redact,
                *render,
            ],
        )
    )
    number = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(number, logging.WARNING), force=True)
    logging.captureWarnings(True)
    logging.getLogger("roost").setLevel(number)
    for name in _SILENCED:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    structlog.configure(
        processors=[*stamp, formatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(number),
        logger_factory=lambda *_: logging.getLogger("roost"),
    )


def redact(text: str) -> str:
    """The text without the credentials of any URL in it."""
    return _SECRET_PARAMETER.sub(r"\1***", _URL_CREDENTIALS.sub("***@", text))


def _redact(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    return {key: _redacted(value) for key, value in event.items()}


def _redacted(value: object) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, dict):
        return {str(key): _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return redact(str(value))


def _escape(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    for key, value in event.items():
        if isinstance(value, str):
            # Only a traceback may span lines. They are indented, so none can pass for an entry.
            lines = value.split("\n") if key == "exception" else [value]
            event[key] = "\n  ".join(map(printable, lines))
    return event
