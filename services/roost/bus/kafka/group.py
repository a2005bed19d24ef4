"""Membership of the rebalancers' consumer group. It deals out clusters and reads no records."""

import asyncio
import contextlib
from collections.abc import Callable, Collection
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener
from aiokafka.errors import KafkaError

from roost.bus.kafka.assignor import EvenAssignor
from roost.bus.kafka.config import Address, KafkaConfig
from roost.bus.kafka.link import any_broker, client_options, explained
from roost.bus.kafka.requests import DescribeTopics
from roost.bus.topics import EVENTS_PATTERN, cluster_of
from roost.domain.errors import UnavailableError
from roost.runtime.health import Readiness
from roost.runtime.retry import Outage
from roost.runtime.supervise import run_together

SESSION_TIMEOUT_MS = 10_000
_HEARTBEAT_MS = 3_000
_DISCOVERY_MS = 2_000
_PROBE_S = 3

OnAssigned = Callable[[frozenset[str]], None]


class _RejoinError(Exception):
    """This consumer is spent, though Kafka is well."""


class _Listener(ConsumerRebalanceListener):
    def __init__(self, consumer: Any, assigned: OnAssigned) -> None:
        self._consumer = consumer
        self._assigned = assigned

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        """Every rebalance revokes everything. Only its result says what has really gone."""

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        self._assigned(frozenset(cluster_of(partition.topic) for partition in assigned))
        for partition in assigned:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)  # or it would look for a committed offset


async def stay_in_group(
    config: KafkaConfig, assigned: OnAssigned, readiness: Readiness | None
) -> None:
    """Runs until cancelled, and then leaves the group so that the others take over at once."""
    outage = Outage("kafka", readiness)
    assignor = EvenAssignor()

    def joined(clusters: frozenset[str]) -> None:
        outage.over()
        assigned(clusters)

    if readiness:
        readiness.waiting("kafka", "joining the consumer group")
    while True:
        try:
            with contextlib.suppress(_RejoinError), explained(config, f"the group {config.group}"):
                await _be_member(config, assignor, joined)
        except UnavailableError as error:
            await outage.failed(error)


async def _be_member(config: KafkaConfig, assignor: EvenAssignor, assigned: OnAssigned) -> None:
    broker, login = await _probe(config), config.security()
    consumer = AIOKafkaConsumer(
        group_id=config.group,
        enable_auto_commit=False,
        auto_offset_reset="none",
        partition_assignment_strategy=(assignor,),
        session_timeout_ms=SESSION_TIMEOUT_MS,
        heartbeat_interval_ms=_HEARTBEAT_MS,
        metadata_max_age_ms=_DISCOVERY_MS,
        consumer_timeout_ms=60_000,  # how often the idle fetcher wakes
        **client_options(config, broker),
    )
    consumer.subscribe(pattern=EVENTS_PATTERN, listener=_Listener(consumer, assigned))
    try:
        await run_together(_poll(consumer), _notice_outage(config), _notice_rotation(config, login))
    finally:
        await _leave(consumer)


async def _poll(consumer: Any) -> None:
    """Polling raises the group's errors, and shows that this member is alive."""
    await consumer.start()
    while True:
        try:
            await consumer.getmany(timeout_ms=_PROBE_S * 1000, max_records=1)
        except KafkaError:
            routine = consumer._coordinator._coordination_task
            # aiokafka trips over a topic that appears while it looks for the coordinator.
            if routine.done() and isinstance(routine.exception().__cause__, AssertionError):
                raise _RejoinError from None
            raise


async def _notice_outage(config: KafkaConfig) -> None:
    """The consumer would retry in silence, and only at the addresses that it already knows."""
    while True:
        with contextlib.suppress(UnavailableError), explained(config, "the brokers"):
            async with any_broker(config) as link:
                while True:
                    await asyncio.sleep(_PROBE_S)
                    await link.ask(DescribeTopics())
        await _probe(config)  # One broker's going is no outage.


async def _notice_rotation(config: KafkaConfig, login: dict[str, Any]) -> None:
    """The consumer would offer the old password or certificate to the next broker, in silence."""
    while config.security() == login:
        await asyncio.sleep(_PROBE_S)
    raise _RejoinError


async def _probe(config: KafkaConfig) -> Address:
    async with any_broker(config) as link:
        await link.ask(DescribeTopics())
        return link.address


async def _leave(consumer: Any) -> None:
    """`stop()` waits on the brokers without a deadline; cut short, it leaves its tasks running."""
    with contextlib.suppress(Exception):
        await asyncio.wait_for(consumer.stop(), 3)
        return
    if coordinator := consumer._coordinator:
        for task in (coordinator._heartbeat_task, coordinator._commit_refresh_task):
            if task:
                task.cancel()
    for part in filter(None, (consumer._fetcher, consumer._client)):
        with contextlib.suppress(Exception):
            await asyncio.wait_for(part.close(), 1)
