"""An asyncio event loop on simulated time, for code that starts tasks of its own."""

import asyncio
import contextvars
from collections import deque
from functools import partial
from types import SimpleNamespace


class Loop(asyncio.AbstractEventLoop):
    """It has no `run`: the world's timers drive it, and an error in a callback ends the seed."""

    def __init__(self, world):
        self._world, self._ready = world, deque()

    def enter(self, action, *arguments):
        """Do this inside the loop, and then all that it makes ready."""
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            action(*arguments)
            while self._ready:
                self._ready.popleft()()
        finally:
            asyncio._set_running_loop(outer)

    def call_soon(self, callback, *arguments, context=None):
        context = contextvars.copy_context() if context is None else context
        self._ready.append(partial(context.run, callback, *arguments))

    def call_later(self, delay_s, callback, *arguments):
        timer = self._world.after(delay_s, self.enter, callback, *arguments)
        return SimpleNamespace(cancel=partial(self._world.cancel, timer))

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coroutine, **options):
        return asyncio.Task(coroutine, loop=self, **options)

    def get_debug(self):
        return False

    def call_exception_handler(self, context):
        raise AssertionError(context)
