"""Which executor acts. This only saves work and keeps order; the ledger is the fence."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import structlog

from roost.domain.errors import ForbiddenError, UnavailableError
from roost.executor.metrics import ACTING
from roost.kube.lease import LEASE_S, Lease
from roost.runtime.health import Readiness
from roost.runtime.retry import retry
from roost.runtime.supervise import Service, run_together


class Timing(NamedTuple):
    poll_s: float = 0.5
    renew_s: float = 2
    give_up_s: float = LEASE_S - 1.5
    """Clocks that follow the API server's can still differ by a second."""


_DEFAULT_TIMING = Timing()

log = structlog.get_logger()


async def lead(
    lease: Lease,
    act: Callable[[], Service],
    readiness: Readiness,
    apply: bool,
    timing: Timing = _DEFAULT_TIMING,
) -> None:
    """Run `act` whenever it is this executor's turn."""

    async def my_turn() -> bool:
        if apply:
            return await lease.hold()
        # A dry run takes no Lease, but must not talk over an executor that evicts.
        try:
            return await lease.rival() is None
        except ForbiddenError:
            return True

    async def keep_turn() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timing.give_up_s) as deadline:
                while True:
                    await asyncio.sleep(timing.renew_s)
                    if not await retry("the Lease", my_turn, readiness):
                        return
                    deadline.reschedule(asyncio.get_running_loop().time() + timing.give_up_s)

    try:
        while True:
            if not await retry("the Lease", my_turn, readiness):
                log.info("standing by for another executor")
                while not await retry("the Lease", my_turn, readiness):
                    await asyncio.sleep(timing.poll_s)
            log.info("acting" if apply else "acting as a dry run; add --apply to evict")
            with ACTING.track_inprogress():
                await run_together(act(), keep_turn())
            log.warning("lost the Lease")
    finally:
        if apply:
            with suppress(UnavailableError, TimeoutError):
                await asyncio.wait_for(lease.release(), 2)
