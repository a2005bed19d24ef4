"""Shares clusters evenly, and moves as few as it can: a move costs loading a cluster's state."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from aiokafka.coordinator.protocol import (
    ConsumerProtocolMemberAssignment,
    ConsumerProtocolMemberMetadata,
)


def share(sees: Mapping[str, Set[str]], holds: Mapping[str, Set[str]]) -> dict[str, set[str]]:
    """Topics by member. A member is given only what it sees, as metadata reaches each in turn."""
    shares: dict[str, set[str]] = {member: set() for member in sorted(sees)}

    def lightest(topic: str, members: Iterable[str]) -> str | None:
        able = (member for member in members if topic in sees[member])
        return min(able, key=lambda member: len(shares[member]), default=None)

    topics = sorted(set().union(*sees.values()))
    for topic in topics:
        if holder := lightest(topic, (member for member in shares if topic in holds[member])):
            shares[holder].add(topic)
    for topic in sorted(set(topics).difference(*shares.values())):
        if taker := lightest(topic, shares):
            shares[taker].add(topic)
    while move := next(
        (
            (topic, giver, taker)
            for giver in sorted(shares, key=lambda member: -len(shares[member]))
            for topic in sorted(shares[giver])
            if (taker := lightest(topic, shares)) and len(shares[giver]) > len(shares[taker]) + 1
        ),
        None,
    ):
        topic, giver, taker = move
        shares[giver].remove(topic)
        shares[taker].add(topic)
    return shares


class EvenAssignor:
    """aiokafka's assignor protocol. Each member tells the leader which topics it holds."""

    name = "roost-even"

    def __init__(self) -> None:
        self._held: list[str] = []

    def metadata(self, topics: Iterable[str]) -> Any:
        return ConsumerProtocolMemberMetadata(0, sorted(topics), ",".join(self._held).encode())

    def assign(self, _cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        shares = share(
            {member: set(told.subscription) for member, told in members.items()},
            {member: set(told.user_data.decode().split(",")) for member, told in members.items()},
        )
        return {
            member: ConsumerProtocolMemberAssignment(0, [(t, [0]) for t in sorted(topics)], b"")
            for member, topics in shares.items()
        }

    def on_assignment(self, assignment: Any) -> None:
        self._held = [partition.topic for partition in assignment.partitions()]
