"""Waiting for a condition, in plain and in async tests."""

import asyncio
import inspect

from roost.sandbox.processes import wait_until

__all__ = ["eventually", "wait_until"]


async def eventually(check, what="a condition", timeout=60):
    """Like `wait_until`, but the event loop keeps running. `check` may be async."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + timeout
    while True:
        value = check()
        if value := (await value if inspect.isawaitable(value) else value):
            return value
        assert clock() < deadline, f"Gave up waiting for {what} after {timeout} s."
        await asyncio.sleep(0.05)
