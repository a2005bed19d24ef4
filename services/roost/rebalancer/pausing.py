"""Turns requests, and the cluster's copy of the pauses, into the entries that change the book's."""

import msgspec

from roost.domain.commands import KeepPauses
from roost.domain.pauses import Pause, Pauses, Resuming
from roost.journal.entries import Lapsed, Paused, Resumed
from roost.journal.state import Book
from roost.store.port import Request


def paused_by(request: Request) -> Paused:
    return _paused(request.pause)


def resumed_by(request: Request, book: Book, wall: float) -> Resumed | Lapsed:
    if request.details:
        meant = msgspec.json.decode(request.details, type=Resuming).pauses
    else:
        # An earlier release stored it, and its author cannot have seen a later pause.
        meant = tuple(pause.id for pause in book.pauses.standing if pause.at <= request.wall)
    ids = tuple(each for each in book.pauses.ids if each in meant)
    if request.lapsed(wall) and (ids or book.breaker.open):
        return Lapsed(request.author, request.wall)
    return Resumed(request.author, request.reason, ids)


def catch_up(book: Book) -> list[Paused | Resumed]:
    """What the cluster knows and the book does not, as after a restore or under a new hub."""
    changes: list[Paused | Resumed] = []
    if not book.pauses.standing:
        # An earlier release's pause is set again with an id, so that the cluster can keep it.
        changes += map(_paused, book.pauses.merged(Pauses(book.standing_pauses)).standing)
    if book.executor and (news := book.executor.pauses.news_for(book.pauses)):
        changes += [Resumed(lift.by, "", (lift.id,), in_cluster=True) for lift in news.lifted]
        changes += [_paused(pause, in_cluster=True) for pause in news.standing]
    return changes


def due_in_cluster(book: Book) -> KeepPauses | None:
    if book.executor is None or KeepPauses.__name__ not in book.executor.knows:
        return None
    news = book.pauses.news_for(book.executor.pauses)
    return KeepPauses(news) if news else None


def _paused(pause: Pause, *, in_cluster: bool = False) -> Paused:
    return Paused(pause.by, pause.why, pause.id, pause.at, in_cluster)
