"""The machine under a worker: its only clocks, chance and threads. A simulation has its own."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

from roost.runtime.retry import back_off

T = TypeVar("T")


class Host:
    def __init__(self, thread: Executor | None = None) -> None:
        self._thread = thread

    def now(self) -> float:
        return time.monotonic()

    def wall(self) -> float:
        return time.time()

    async def back_off(self, delay_s: float) -> None:
        await back_off(delay_s)

    async def compute(self, work: Callable[[], T]) -> T:
        """Off the event loop, which must keep heartbeats and probes going."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def timed(self, work: Callable[[], T]) -> tuple[T, float]:
        """The result, and the CPU time that it took."""
        started = time.thread_time()
        return work(), time.thread_time() - started
