"""A state as bytes, so that a restart need not read the whole journal."""

import zlib
from typing import Final, Literal

import msgspec

from roost.domain.facts import Fact
from roost.domain.pods import Pod, PodHealth, PodShape, Released, shared
from roost.domain.value import Value
from roost.journal import first_release
from roost.journal.state import Book, State

FORMAT: Final = 2

_read_book = msgspec.json.Decoder(Book).decode


class _Replica(Value, frozen=True, array_like=True):
    uid: str
    name: str
    health: int
    node: str | None
    created: int
    deleted: int | None = None
    nominated_node: str | None = None
    gates: tuple[str, ...] = ()
    released: Released | None = None


class _Snapshot(Value, frozen=True):
    format: Literal[1, 2]
    version: tuple[int, int]
    listed: list[str]
    book: msgspec.Raw
    facts: list[Fact]
    """All but pods, which are stored under their shape and point into `healths`."""
    healths: list[PodHealth]
    groups: list[tuple[PodShape, list[_Replica]]]


def dump_state(state: State) -> bytes:
    """Equal states give equal bytes."""
    cluster = state.cluster
    healths: dict[PodHealth, int] = {}

    def replica(pod: Pod) -> _Replica:
        health = healths.setdefault(pod.health, len(healths))
        own = pod.node, pod.created, pod.deleted, pod.nominated_node, pod.gates, pod.released
        return _Replica(pod.uid, pod.name, health, *own)

    groups = [
        (group.shape, [replica(group.pods[uid]) for uid in sorted(group.pods)])
        for group in (cluster.groups[key] for key in sorted(cluster.groups))
    ]
    facts = list(cluster.all_facts(but=Pod.__name__))
    # A float field can hold an int until it has been decoded once, and 60 is not written as 60.0.
    book = msgspec.convert(msgspec.to_builtins(state.book), Book)
    # Only the very object that is a field's default is left out, and not one that equals it.
    for field in msgspec.structs.fields(book):
        if getattr(book, field.name) == field.default:
            setattr(book, field.name, field.default)
    written = msgspec.Raw(msgspec.json.encode(book, order="deterministic"))
    snapshot = _Snapshot(
        FORMAT, cluster.version, sorted(cluster.listed), written, facts, list(healths), groups
    )
    return zlib.compress(msgspec.json.encode(snapshot, order="deterministic"), 1)


def load_state(data: bytes) -> State:
    snapshot = msgspec.json.decode(zlib.decompress(data), type=_Snapshot)
    read_book = _read_book if snapshot.format == FORMAT else first_release.read_book
    state = State(book=read_book(bytes(snapshot.book)))
    cluster = state.cluster
    cluster.version, cluster.listed = snapshot.version, set(snapshot.listed)
    for fact in snapshot.facts:
        cluster.put(fact)
    for stored_shape, replicas in snapshot.groups:
        shape = shared(stored_shape)
        for r in replicas:
            own = r.node, r.created, r.deleted, r.nominated_node, r.gates, r.released
            cluster.put(Pod(r.uid, r.name, shape, snapshot.healths[r.health], *own))
    return state
