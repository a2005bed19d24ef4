"""What a released pod and its replacement are doing, with or without a journal to tell."""

from collections.abc import Iterator
from typing import NamedTuple

from roost.domain.commands import Restore
from roost.domain.durations import format_moment
from roost.domain.pods import Pod
from roost.journal.state import OpenMove, State
from roost.planning.steps.move_ends import replacement_of
from roost.scheduling.cluster import Cluster


class Surge(NamedTuple):
    old: Pod
    new: Pod | None
    move: OpenMove | None
    """None without a journal, and once it is given up."""
    undoing: bool
    until: float

    @property
    def pods(self) -> tuple[Pod, ...]:
        return (self.old, self.new) if self.new else (self.old,)

    @property
    def to(self) -> str | None:
        if self.undoing:
            return None
        return (
            (self.new and self.new.node) or (self.move and self.move.move.command.to_node) or None
        )


def surges(state: State) -> Iterator[Surge]:
    cluster, book = state.cluster, state.book
    commands = (operation.command for operation in book.operations.values())
    restoring = {command.pod_uid for command in commands if isinstance(command, Restore)}
    for _, old in sorted(cluster.released.items()):
        if old.released:
            move = book.open.get(old.released.move)
            new = replacement_of(move, cluster) if move else _likely_replacement(cluster, old)
            yield Surge(old, new, move, old.uid in restoring, old.released.until)


def _likely_replacement(cluster: Cluster, old: Pod) -> Pod | None:
    """The newest pod of its ReplicaSet, once that is back at its size."""
    owner = cluster.owner(old.controller.uid) if old.controller else None
    if owner is None:
        return None
    pods = [pod for pod in cluster.replicas(owner.uid) if pod.active and not pod.released]
    newest = max(pods, key=lambda pod: (pod.created, pod.uid), default=None)
    return newest if len(pods) >= owner.desired else None


def surge_verdict(surge: Surge, pod: Pod, now: float) -> str:
    old, new, name = surge.old, surge.new, f"{pod.namespace}/{pod.name}"
    if pod.uid == old.uid:
        beside = (
            f"Its replacement {new.name} {_standing(new)}" if new else "It has no replacement yet"
        )
        first = f"{name} is released, and still runs on {old.node}. {beside}."
    else:
        first = (
            f"{name} {_standing(pod)}. It replaces {old.name}, which is released and still runs "
            f"on {old.node}."
        )
    why = f" It moves because {surge.move.move.command.why}." if surge.move else ""
    return f"{first}{why} {_what_follows(surge, now)}"


def _standing(new: Pod) -> str:
    if new.node is None:
        return "is Pending"
    return f"is {'Ready' if new.serving else 'not Ready yet'} on {new.node}"


def _what_follows(surge: Surge, now: float) -> str:
    old, until = surge.old.name, format_moment(surge.until)
    if now >= surge.until:
        return f"The release is overdue since {until}; `roost ungate` takes {old} back."
    if surge.undoing:
        return f"The surge was given up, and {old} is being taken back; `roost why` has the cause."
    return f"{old} is evicted once the replacement is available, or else taken back by {until}."
