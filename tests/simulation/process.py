"""One service's process: its tasks, its death and its restart."""

import math

from tests.simulation.loop import Loop


class Process:
    def __init__(self, world, main):
        """`main` is called inside the loop at each start."""
        self._world, self._main = world, main
        self.loop = Loop(world)
        self.alive = False
        self.well_since = math.inf
        """Since then no fault has kept it from its work."""
        self._tasks = {}

    def start(self):
        self.alive, self.well_since = True, self._world.now
        self.loop.enter(self._main)

    def spawn(self, coroutine):
        """Inside the loop. An error in it ends the seed."""
        task = self.loop.create_task(coroutine)
        self._tasks[task] = None
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task):
        del self._tasks[task]
        if not task.cancelled():
            task.result()

    def hinder(self, for_s=0):
        self.well_since = max(self.well_since, self._world.now + for_s)

    def kill(self, for_s=None):
        """False if it was dead already. Without `for_s`, it stays so."""
        if not self.alive:
            return False
        self.alive, self.well_since = False, math.inf
        self.loop.enter(lambda: [task.cancel() for task in self._tasks])
        if for_s is not None:
            self._world.after(for_s, self.start)
        return True

    async def die(self, for_s):
        """A kill from inside, at this await."""
        self.kill(for_s)
        await self.loop.create_future()
