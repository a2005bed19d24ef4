"""The ceiling over ingest: consume messages and insert them unread, a batch to a transaction.

Arguments: the broker, the topic, the database's URL, the number of messages and the batch size.
"""

import asyncio
import sys
import time

import asyncpg
from aiokafka import AIOKafkaConsumer, TopicPartition

_TABLE = "CREATE TABLE bare (seq bigint PRIMARY KEY, entry text NOT NULL)"
_INSERT = "INSERT INTO bare SELECT * FROM unnest($1::bigint[], $2::text[])"


async def seconds_for(broker: str, topic: str, url: str, messages: int, batch: int) -> float:
    database = await asyncpg.connect(url)
    await database.execute(_TABLE)
    async with AIOKafkaConsumer(bootstrap_servers=broker, auto_offset_reset="earliest") as consumer:
        consumer.assign([partition := TopicPartition(topic, 0)])
        started = time.monotonic()
        while await consumer.position(partition) < messages:
            records = (await consumer.getmany(timeout_ms=1000, max_records=batch)).get(
                partition, []
            )
            offsets, texts = [r.offset for r in records], [r.value.decode() for r in records]
            await database.execute(_INSERT, offsets, texts)
        seconds = time.monotonic() - started
    await database.close()
    return seconds


if __name__ == "__main__":
    broker, topic, url, messages, batch = sys.argv[1:]
    print(asyncio.run(seconds_for(broker, topic, url, int(messages), int(batch))))
