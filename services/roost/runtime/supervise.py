"""Running services until a signal stops them."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any

import structlog

log = structlog.get_logger()

Service = Coroutine[Any, Any, object]


async def run_together(*services: Service) -> None:
    """Run until one ends, then cancel the rest. A failure is raised as itself, not in a group."""
    tasks = [asyncio.create_task(service) for service in services]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


class Background:
    """A service that runs until it is closed, so that a cancelled caller can tidy up beside it."""

    def __init__(self, service: Service) -> None:
        self._task = asyncio.create_task(service)

    @property
    def running(self) -> bool:
        return not self._task.done()

    async def beside(self, work: Service) -> None:
        """Until the work or the service ends. A failure of either is raised."""
        await run_together(work, self._outcome())

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _outcome(self) -> None:
        await asyncio.shield(self._task)


def run_until_stopped(main: Service) -> None:
    """Run `main` in a new event loop. SIGTERM or SIGINT cancels it, which is a clean exit."""
    asyncio.run(run_together(_stop_signal(), main))


async def _stop_signal() -> None:
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    signals = (signal.SIGTERM, signal.SIGINT)
    for number in signals:
        loop.add_signal_handler(number, stop.set)
    await stop.wait()
    log.info("stopping")
    # A second signal ends a shutdown that hangs.
    for number in signals:
        loop.remove_signal_handler(number)
        signal.signal(number, signal.SIG_DFL)
