"""Writes to one topic, in order and by a deadline."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from aiokafka import AIOKafkaProducer

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.link import any_broker, client_options, explained

_BATCH_BYTES = 512 * 1024


class TopicWriter:
    """`prepare` runs before each new producer. It finds out why the last one failed."""

    def __init__(
        self,
        config: KafkaConfig,
        topic: str,
        prepare: Callable[[], Awaitable[object]],
        deadline_s: float,
    ) -> None:
        self._config = config
        self._topic = topic
        self._prepare = prepare
        self._deadline_s = deadline_s
        self._producer: Any = None
        self._turn = asyncio.Lock()

    async def write(self, records: Sequence[bytes]) -> None:
        async with self._turn:
            try:
                with explained(self._config, self._topic):
                    await self._write(records)
            except BaseException:
                # A failed batch spoils the producer's sequence numbers, and one that is merely
                # late must not be delivered long after its sender gave up.
                await self.close()
                raise

    async def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is None:
            return
        # `stop()` would first deliver what is queued, and retries that without end. This is
        # the rest of what it does.
        producer._closed = True
        try:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(producer._sender.close(), 1)
        finally:
            await producer.client.close()

    async def _write(self, records: Sequence[bytes]) -> None:
        if self._producer is None:
            async with asyncio.timeout(self._deadline_s):
                await self._start()
        # The next batch is built while one is in flight. No more than that, so that nothing is
        # queued behind a batch that fails.
        in_flight = None
        for batch in self._batches(records):
            async with asyncio.timeout(self._deadline_s):
                if in_flight:
                    await in_flight
                in_flight = await self._producer.send_batch(batch, self._topic, partition=0)
                await asyncio.sleep(0)
        if in_flight:
            # Python 3.11's `wait_for` loses a cancellation that comes together with the answer.
            async with asyncio.timeout(self._deadline_s):
                await in_flight

    async def _start(self) -> None:
        await self._prepare()
        async with any_broker(self._config) as link:
            options = client_options(self._config, link.address)
        self._producer = AIOKafkaProducer(
            acks="all",
            enable_idempotence=True,
            compression_type="gzip",
            max_batch_size=_BATCH_BYTES,
            **options,
        )
        await self._producer.start()

    def _batches(self, records: Sequence[bytes]) -> Iterator[Any]:
        batch = self._producer.create_batch()
        for record in records:
            if batch.append(key=None, value=record, timestamp=None) is None:
                yield batch
                batch = self._producer.create_batch()
                batch.append(key=None, value=record, timestamp=None)  # a first always fits
        if records:
            yield batch
