"""An asyncio event loop on simulated time, for code that starts tasks of its own."""

import asyncio
from collections import deque
from functools import partial
from types import SimpleNamespace


class Loop(asyncio.AbstractEventLoop):
    """It has no `run`: the world's timers drive it, and an error in a callback ends the seed."""

    def __init__(self, world):
        self._world, self._ready, self._entered = world, deque(), False

    def enter(self, action, *arguments):
        """Do this inside the loop, and then all that it makes ready."""
        if self._entered:
            action(*arguments)
            return
        outer, self._entered = asyncio._get_running_loop(), True
        asyncio._set_running_loop(self)
        try:
            action(*arguments)
            while self._ready:
                if not (handle := self._ready.popleft()).cancelled():
                    handle._context.run(handle._callback, *handle._args)
        finally:
            self._entered = False
            asyncio._set_running_loop(outer)

    def time(self):
        return self._world.now

    def call_soon(self, callback, *arguments, context=None):
        handle = asyncio.Handle(callback, arguments, self, context)
        self._ready.append(handle)
        return handle

    def call_later(self, delay_s, callback, *arguments):
        timer = self._world.after(delay_s, self.enter, callback, *arguments)
        return SimpleNamespace(cancel=partial(self._world.cancel, timer))

    def call_at(self, when, callback, *arguments):
        return self.call_later(max(0, when - self.time()), callback, *arguments)

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coroutine, **options):
        return asyncio.Task(coroutine, loop=self, **options)

    def get_debug(self):
        return False

    def call_exception_handler(self, context):
        raise AssertionError(context)
