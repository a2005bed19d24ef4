"""Empties the outbox. Each receiver has a task of its own, which no move ever waits for."""

import asyncio
import time
from collections.abc import Sequence

import aiohttp
import structlog
from prometheus_client import Counter

from roost.domain.errors import UnavailableError
from roost.rebalancer.notify.receivers import Receiver
from roost.runtime.proxies import is_exempt
from roost.runtime.retry import Outage
from roost.runtime.supervise import run_together
from roost.store import outbox
from roost.store.database import Database
from roost.store.reports import Notice

POLL_S = 1.0
TIMEOUT_S = 10.0
LONGEST_DELAY_S = 300
_CLAIM = 10
_LEASE_S = _CLAIM * TIMEOUT_S + 20
# The receiver works but will never take this body.
_REJECTIONS = (400, 413, 415, 422)

log = structlog.get_logger()

_attempts = Counter(
    "roost_notifications", "Attempts to notify, by receiver and result.", ["receiver", "result"]
)


class _NotDeliveredError(UnavailableError):
    def __init__(self, receiver: Receiver, cause: str, wait_s: float = 0) -> None:
        super().__init__(f"the {receiver.name} receiver {cause}: check it and its URL")
        self.wait_s = wait_s


async def run_notifier(database: Database, receivers: Sequence[Receiver]) -> None:
    """Runs until cancelled, with no receivers too."""
    await run_together(asyncio.Event().wait(), *(_serve(database, each) for each in receivers))


async def _serve(database: Database, receiver: Receiver) -> None:
    outage = Outage(receiver.name)
    timeout = aiohttp.ClientTimeout(total=TIMEOUT_S)
    # aiohttp reads no CIDR in NO_PROXY.
    proxied = not is_exempt(receiver.url)
    async with aiohttp.ClientSession(timeout=timeout, trust_env=proxied) as session:
        while True:
            try:
                claimed = await outbox.claim(database, receiver.name, time.time(), _LEASE_S, _CLAIM)
                if await _send_all(database, session, receiver, claimed):
                    outage.over()
                if not claimed:
                    await asyncio.sleep(POLL_S)
            except UnavailableError as error:
                await outage.failed(error)


async def _send_all(
    database: Database,
    session: aiohttp.ClientSession,
    receiver: Receiver,
    claimed: list[outbox.Claimed],
) -> bool:
    """Stops at the first failure. True if the receiver answered at least once."""
    answered = False
    for index, item in enumerate(claimed):
        try:
            answered |= await _send(session, receiver, item.notice)
        except _NotDeliveredError as error:
            _attempts.labels(receiver.name, "failed").inc()
            # Only this notice backs off, so that one which always fails holds up no other.
            delay_s = min(2 ** min(item.attempts - 1, 10), LONGEST_DELAY_S)
            free_at = time.time() + error.wait_s
            await outbox.retry(database, [item.id], free_at + delay_s)
            await outbox.retry(database, [rest.id for rest in claimed[index + 1 :]], free_at)
            await asyncio.sleep(error.wait_s)
            raise
        await outbox.done(database, [item.id])
    return answered


async def _send(session: aiohttp.ClientSession, receiver: Receiver, notice: Notice) -> bool:
    post = receiver.post(notice, time.time())
    if post is None:
        return False
    try:
        async with session.post(
            receiver.url, data=post.body, headers=post.headers, allow_redirects=False
        ) as response:
            status, wait = response.status, response.headers.get("retry-after", "")
    except (aiohttp.ClientError, OSError, ValueError) as error:
        # The error's own text may quote the URL.
        raise _NotDeliveredError(receiver, f"cannot be reached ({type(error).__name__})") from None
    if status in _REJECTIONS:
        log.warning(
            "dropped a rejected notice", receiver=receiver.name, status=status, id=notice.id
        )
    elif not 200 <= status < 300:
        wait_s = min(float(wait), LONGEST_DELAY_S) if wait.isdecimal() else 0
        raise _NotDeliveredError(receiver, f"answered HTTP {status}", wait_s)
    _attempts.labels(receiver.name, "rejected" if status in _REJECTIONS else "sent").inc()
    return True
