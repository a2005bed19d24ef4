"""What `roost doctor` asks of Kafka. It changes nothing."""

from dataclasses import dataclass
from typing import Literal

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.link import Topic, any_broker, explained
from roost.bus.topics import commands_topic, events_topic
from roost.domain.errors import UnavailableError

_OPERATION_BITS = {"Read": 3, "Write": 4}


@dataclass(frozen=True)
class TopicCheck:
    topic: str
    problem: str | None = None
    """What stops roost from working, and the cure."""
    warning: str | None = None


async def check_topics(
    config: KafkaConfig, cluster: str, end: Literal["edge", "hub"]
) -> list[TopicCheck]:
    """Whether these credentials can use the cluster's two topics from this end."""
    rights = ("Write", "Read") if end == "edge" else ("Read", "Write")
    checks = []
    for name, right in zip((events_topic(cluster), commands_topic(cluster)), rights, strict=True):
        try:
            with explained(config, name):
                async with any_broker(config) as link:
                    checks.append(_judge(name, await link.describe(name), right))
        except UnavailableError as error:
            checks.append(TopicCheck(name, str(error)))
    return checks


def _judge(name: str, topic: Topic, right: str) -> TopicCheck:
    if not topic.operations & 1 << _OPERATION_BITS[right]:
        return TopicCheck(name, f"no {right} right on {name}: grant the ACLs in docs/kafka.md")
    if topic.leader is None:
        return TopicCheck(name, f"{name} has no leader: check the brokers")
    if topic.partitions > 1:
        return TopicCheck(name, warning=f"only the first of {topic.partitions} partitions is used")
    if topic.replicas == 1:
        return TopicCheck(name, warning="one replica: moves stop while its broker is down")
    return TopicCheck(name)
