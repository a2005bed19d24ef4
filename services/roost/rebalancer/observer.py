"""What a worker tells of its work. Nothing that it decides depends on who listens."""

from collections.abc import Sequence
from typing import Any

from roost.domain.commands import CommandMessage
from roost.journal.entries import Entry, Round
from roost.store.port import Commit
from roost.store.reports import Notice


class Observer:
    """Says nothing, so that a subclass need only have the methods that it cares for."""

    def enclose(self, commit: Commit[Any], lag: int, now: float, wall: float) -> None:
        """Add to a batch's commit the status and the notices that are due."""

    def has_news(self) -> bool:
        """A round has changed the status since the last commit."""
        return False

    def stored(self, entries: Sequence[Entry], commit: Commit[Any]) -> None:
        """A commit went through. The core may be busy with the next batch."""

    def planned(self, cost_s: float) -> None:
        """A round was worked out, even an empty one."""

    def notices(self, at: float, round_: Round) -> list[tuple[str, Notice]]:
        """To be stored with the round, each with its receiver's name."""
        return []

    def accepted(self, at: float, round_: Round) -> None:
        """The book is still as it was before the round, which is stored if it acts."""

    def sent(self, messages: Sequence[CommandMessage]) -> None:
        """The bus has them."""

    def reacted(self, seconds: float) -> None:
        """From reading a change to sending its command."""
