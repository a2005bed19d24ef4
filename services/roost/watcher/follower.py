"""Lists one kind, then watches it, for ever."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing

import structlog

from roost.domain.errors import UnavailableError
from roost.domain.events import Event, ListEnded, ListStarted
from roost.kube.client import KubeClient
from roost.kube.decode import Resource
from roost.kube.listing import is_absent, list_pages
from roost.kube.watching import must_list_again, watch
from roost.runtime.retry import Outage
from roost.watcher.digests import Digests
from roost.watcher.metrics import FAILURES, LISTS
from roost.watcher.pace import Pace

LISTING = "a list is under way"
_SHORTEST_WATCH_S = 0.5

log = structlog.get_logger()

Send = Callable[[Sequence[Event]], Awaitable[None]]


class Follower:
    """`changed` is called whenever `problem` may have changed, after the facts before it."""

    def __init__(
        self,
        client: KubeClient,
        resource: Resource,
        send: Send,
        changed: Callable[[], None],
        pace: Pace,
    ) -> None:
        self.resource = resource
        self.listing = False
        self.problem: str | None = LISTING
        self._client, self._send, self._changed, self._pace = client, send, changed, pace
        self._digests = Digests(resource.kind)
        self._outage = Outage(resource.kind)
        self._version: str | None = None
        self._owes_full_list = True
        self._attempt: asyncio.Task[None] | None = None

    def list_in_full(self) -> None:
        """Drop whatever is under way, and publish every object again."""
        self._version, self._owes_full_list = None, True
        self.reconnect(LISTING)

    def reconnect(self, why: str) -> None:
        self._report(why)
        if self._attempt:
            self._attempt.cancel()

    async def run(self) -> None:
        while True:
            self._attempt = attempt = asyncio.create_task(self._try_once())
            try:
                await asyncio.wait([attempt])
            finally:
                attempt.cancel()
                await asyncio.wait([attempt])
            if not attempt.cancelled():
                attempt.result()

    async def _try_once(self) -> None:
        try:
            if self._version is None:
                await self._watch(await self._list(), healthy_after_s=0)
            else:
                await self._watch(self._version, self._pace.catch_up_s)
        except UnavailableError as error:
            await self._recover(error)

    async def _recover(self, error: UnavailableError) -> None:
        if is_absent(self.resource, error) and self._version is None:
            await self._wait_until_installed(error)
        elif must_list_again(error):
            log.info("listing again", kind=self.resource.kind, why=str(error))
            self._version = None
            self._report(LISTING)
            await asyncio.sleep(_SHORTEST_WATCH_S)
        else:
            if is_absent(self.resource, error):
                self._version = None  # Only a list tells a removed kind from a missing right.
            FAILURES.labels(self.resource.kind).inc()
            self._report(str(error))
            await self._outage.failed(error)

    async def _list(self) -> str:
        kind, full = self.resource.kind, self._owes_full_list
        opening: list[Event] = [ListStarted(kind)] if full else []
        self._digests.start_list()
        self.listing = True
        try:
            pages = list_pages(self._client, self.resource, self._pace.page_size)
            async with aclosing(pages):
                async for page in pages:
                    changes = [fact for _, fact in page.objects]
                    await self._send(opening + self._digests.events(changes, even_unchanged=full))
                    opening, version = [], page.resource_version
            await self._send(self._digests.end_list() + ([ListEnded(kind)] if full else []))
        finally:
            self.listing = False
        LISTS.labels(kind).inc()
        self._version, self._owes_full_list = version, False
        return version

    async def _watch(self, version: str, healthy_after_s: float) -> None:
        began, pace = time.monotonic(), self._pace
        seconds = round(pace.watch_s * random.uniform(1, 1.5))
        batches = watch(self._client, self.resource, version, seconds, pace.patience_s)
        caught_up: asyncio.TimerHandle | None = None
        try:
            async with aclosing(batches):
                async for changes, self._version in batches:
                    if caught_up is None:
                        # An expired version is accepted too, and refused only a moment later.
                        loop = asyncio.get_running_loop()
                        caught_up = loop.call_later(healthy_after_s, self._recovered)
                    await self._send(self._digests.events(changes))
        finally:
            if caught_up:
                caught_up.cancel()
        # A proxy that ends every watch at once must not cause a hot loop, or pass for healthy.
        if time.monotonic() - began < _SHORTEST_WATCH_S:
            raise UnavailableError(
                f"the watch of {self.resource.qualified_name} ended at once; "
                "check the API server and any proxy on the way"
            )

    async def _wait_until_installed(self, error: UnavailableError) -> None:
        kind = self.resource.kind
        self._digests.start_list()
        events = self._digests.end_list()
        if self._owes_full_list:
            log.debug("not installed, or not readable", kind=kind, why=str(error))
            events = [ListStarted(kind), *events, ListEnded(kind)]
        await self._send(events)
        self._version, self._owes_full_list = None, False
        self._recovered()
        await asyncio.sleep(self._pace.absent_s)

    def _recovered(self) -> None:
        # The timer may fire between an attempt's cancellation and its end.
        if self._attempt and not self._attempt.cancelling():
            self._outage.over()
            self._report(None)

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._changed()
