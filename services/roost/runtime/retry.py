"""Waiting out an outage, with one log line for its cause and one for its end."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from roost.domain.errors import UnavailableError
from roost.runtime.health import Readiness

FIRST_DELAY_S = 0.25
LONGEST_DELAY_S = 5.0

log = structlog.get_logger()

_T = TypeVar("_T")


async def back_off(delay_s: float) -> None:
    """Jitter keeps a fleet from coming back in step."""
    await asyncio.sleep(delay_s * random.uniform(0.5, 1))


class Outage:
    """For a loop that runs for ever: `await failed(error)` in its handler, `over()` on success."""

    def __init__(
        self,
        part: str,
        readiness: Readiness | None = None,
        wait: Callable[[float], Awaitable[None]] = back_off,
    ) -> None:
        self._part, self._wait = part, wait
        self._readiness = readiness or Readiness()
        self._cause: str | None = None
        self._delay_s = FIRST_DELAY_S

    async def failed(self, error: Exception) -> None:
        cause = str(error)
        if cause != self._cause:
            log.warning(cause, waiting_for=self._part)
        self._cause = cause
        self._readiness.waiting(self._part, cause)
        await self._wait(self._delay_s)
        self._delay_s = min(self._delay_s * 2, LONGEST_DELAY_S)

    def over(self) -> None:
        if self._cause is not None:
            log.info("recovered", part=self._part)
        self._cause = None
        self._delay_s = FIRST_DELAY_S
        self._readiness.ok(self._part)


async def retry(
    part: str, attempt: Callable[[], Awaitable[_T]], readiness: Readiness | None = None
) -> _T:
    """Call `attempt` until it does not raise `UnavailableError`. Meanwhile `part` is unready."""
    outage = Outage(part, readiness)
    while True:
        try:
            result = await attempt()
        except UnavailableError as error:
            await outage.failed(error)
        else:
            outage.over()
            return result
