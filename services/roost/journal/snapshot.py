"""A state as bytes, so that a restart need not read the whole journal."""

import zlib
from typing import Final, Literal, cast

import msgspec
from msgspec.structs import replace

from roost.domain.facts import Fact
from roost.domain.pods import Pod, PodHealth, PodShape, Released, shared
from roost.domain.value import Value
from roost.journal import first_release
from roost.journal.state import Book, State
from roost.scheduling.groups import Group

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


_Group = tuple[PodShape, list[_Replica]]


class _Snapshot(Value, frozen=True):
    format: Literal[1, 2]
    version: tuple[int, int]
    listed: list[str]
    book: msgspec.Raw
    facts: list[Fact]
    """All but pods, which are stored under their shape and point into `healths`."""
    healths: list[PodHealth]
    groups: list[_Group]


def dump_state(state: State) -> bytes:
    """Equal states give equal bytes.

    It never has a copy of all pods or holds at once: the process would keep much of that memory.
    """
    cluster = state.cluster
    groups = [cluster.groups[key] for key in sorted(cluster.groups)]
    seen = dict.fromkeys(pod.health for group in groups for pod in _by_uid(group))
    healths = {health: number for number, health in enumerate(seen)}

    def replica(pod: Pod) -> _Replica:
        own = pod.node, pod.created, pod.deleted, pod.nominated_node, pod.gates, pod.released
        return _Replica(pod.uid, pod.name, healths[pod.health], *own)

    def stored(group: Group) -> _Group:
        return group.shape, [replica(pod) for pod in _by_uid(group)]

    facts, book = list(cluster.all_facts(but=Pod.__name__)), _written(state.book)
    listed, later = sorted(cluster.listed), cast("list[_Group]", groups)
    snapshot = _Snapshot(FORMAT, cluster.version, listed, book, facts, list(healths), later)
    return zlib.compress(msgspec.json.encode(snapshot, enc_hook=stored, order="deterministic"), 1)


def _by_uid(group: Group) -> list[Pod]:
    return [group.pods[uid] for uid in sorted(group.pods)]


def _written(given: Book) -> msgspec.Raw:
    # A float field can hold an int until it has been decoded once, and 60 is not written as 60.0.
    book = msgspec.convert(msgspec.to_builtins(replace(given, held={})), Book)
    book.held = given.held  # They have no numbers.
    # Only the very object that is a field's default is left out, and not one that equals it.
    for field in msgspec.structs.fields(book):
        if getattr(book, field.name) == field.default:
            setattr(book, field.name, field.default)
    return msgspec.Raw(msgspec.json.encode(book, order="deterministic"))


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
