"""The wire format, which every later release must go on reading."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from aiokafka.producer.message_accumulator import BatchBuilder

from roost.bus.codec import MAX_RECORD_BYTES, decode_command, decode_event, due_command, encode
from roost.bus.kafka.unpacking import unpack
from roost.bus.ports import Undecodable
from roost.bus.schemas import schema_files
from roost.domain.events import Deleted, EventMessage
from tests.bus.helpers import evict, resync

ROOT = Path(__file__).parents[2]
MESSAGE = EventMessage(1, "watcher-1", 7, 1000.0, "uid-1", Deleted("Pod", "shop/web-1"))


def changed(**fields):
    return json.dumps(json.loads(encode(MESSAGE)) | fields).encode()


def test_the_committed_schemas_are_current():
    committed = {p.name: p.read_text(encoding="utf-8") for p in (ROOT / "schemas").iterdir()}
    assert committed == schema_files(), "run: python -m roost.bus.schemas schemas"


@pytest.mark.parametrize(
    ("topic", "message"), [("events", MESSAGE), ("commands", evict("m")), ("commands", resync())]
)
def test_a_schema_accepts_its_messages_but_not_one_without_a_version(topic, message):
    schema = jsonschema.Draft202012Validator(json.loads(schema_files()[f"{topic}.v1.json"]))
    document = json.loads(encode(message))
    schema.validate(document)
    del document["version"]
    assert not schema.is_valid(document)


def test_the_documented_example_decodes():
    page = (ROOT / "docs/kafka.md").read_text(encoding="utf-8")
    example = re.search(r"```json(.*?)```", page, re.DOTALL)[1]
    assert decode_event(example.encode()).event == MESSAGE.event


def test_fields_from_a_later_release_are_ignored():
    event = {"type": "Deleted", "kind": "Pod", "key": "shop/web-1", "cause": {"new": 1}}
    assert decode_event(changed(event=event, region="eu")) == MESSAGE


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"null",
        encode(MESSAGE)[:-3],
        encode(MESSAGE).replace(b"shop", b"\xff\xfe"),
        b'{"later":' + b"[" * 100_000,
        changed(version=2),
        changed(version=0),
        changed(number="7"),
        changed(event={"type": "Renamed"}),
        changed(later="x" * MAX_RECORD_BYTES),
    ],
    ids=lambda raw: str(len(raw)),
)
def test_a_record_that_cannot_be_understood_is_marked_not_raised(raw):
    for decoded in (decode_event(raw), decode_command(raw)):
        assert isinstance(decoded, Undecodable)
        assert decoded.raw == raw[:MAX_RECORD_BYTES]
    assert due_command(raw, earlier=False, unexpired_at=None) is None


def test_a_damaged_kafka_batch_is_stepped_over_as_one_empty_record():
    batch = BatchBuilder(1000, compression_type=1)
    for _ in range(3):
        batch.append(key=None, value=b"{}", timestamp=None)
    whole = bytes(batch._build())
    assert list(unpack(whole)) == [(0, b"{}"), (1, b"{}"), (2, b"{}")]
    assert list(unpack(whole[:-4] + b"junk")) == [(2, b"")]
