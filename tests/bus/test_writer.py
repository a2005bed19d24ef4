"""A service that is told to stop does, at whatever moment it is told."""

import asyncio
from unittest.mock import AsyncMock, Mock

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.writer import TopicWriter


async def test_a_cancellation_that_comes_together_with_the_brokers_answer_is_not_lost():
    answer = asyncio.get_running_loop().create_future()
    writer = TopicWriter(KafkaConfig("127.0.0.1:1"), "topic", AsyncMock(), 60)
    writer._producer = AsyncMock(create_batch=Mock(), send_batch=AsyncMock(return_value=answer))
    writing = asyncio.create_task(writer.write([b"{}"]))
    for _ in range(10):
        await asyncio.sleep(0)
    answer.set_result(None)
    writing.cancel()
    await asyncio.wait([writing])
    assert writing.cancelled()
