"""The snapshot format: a JSON List of trimmed objects, and one record that describes it."""

from typing import BinaryIO

import msgspec

from roost.domain.facts import Fact
from roost.kube.decode import Resource
from roost.kube.decode.meta import Time
from roost.kube.decode.reading import Decoded, trimmed

API_VERSION = "roost.dev/v1"
KIND = "Snapshot"
STAND_IN = "StandIn"


class Snapshot(msgspec.Struct, rename="camel", frozen=True):
    server_version: str
    taken_at: Time
    listed: list[str]
    """The kinds of which the file holds every object, even if that is none."""


class StandIn(msgspec.Struct, frozen=True):
    """In place of an object that is set aside, which could not be trimmed."""

    fact: Fact


class SnapshotWriter:
    """Writes one object a line, with only the fields that the decoders read."""

    def __init__(self, file: BinaryIO) -> None:
        self.count = 0
        self._file = file

    def add(self, resource: Resource, objects: list[Decoded]) -> None:
        for raw, fact in objects:
            if fact.aside:
                self._write(API_VERSION, STAND_IN, StandIn(fact))
            else:
                self._write(resource.api_version, resource.api_kind, trimmed(resource, raw))

    def finish(self, snapshot: Snapshot) -> None:
        self._write(API_VERSION, KIND, snapshot)
        self._file.write(b"\n]}\n")
        self._file.flush()

    def _write(self, api_version: str, kind: str, body: msgspec.Struct) -> None:
        before = ",\n" if self.count else '{"apiVersion":"v1","kind":"List","items":[\n'
        header = f'{before}{{"apiVersion":"{api_version}","kind":"{kind}",'
        self._file.write(header.encode() + msgspec.json.encode(body)[1:])
        self.count += 1
