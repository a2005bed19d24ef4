"""Two requests at versions that aiokafka lacks. Brokers have had both since Kafka 2.8."""

import base64
from io import BytesIO
from typing import Any

from aiokafka.protocol.admin import CreateTopicsRequest_v3
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema

_TEXT = CompactString("utf-8")
_NODES = CompactArray(Int32)


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> str:
        """As Kafka's own tools print it."""
        return base64.urlsafe_b64encode(data.read(16)).rstrip(b"=").decode()


def _struct(**fields: Any) -> Any:
    return Schema(*fields.items(), tagged_fields=())


class _MetadataResponse10(Response):
    API_KEY = 3
    API_VERSION = 10
    SCHEMA = _struct(
        throttle_time_ms=Int32,
        brokers=CompactArray(_struct(node=Int32, host=_TEXT, port=Int32, rack=_TEXT)),
        cluster_id=_TEXT,
        controller=Int32,
        topics=CompactArray(
            _struct(
                error_code=Int16,
                name=_TEXT,
                topic_id=_Uuid,
                internal=Boolean,
                partitions=CompactArray(
                    _struct(
                        error_code=Int16,
                        index=Int32,
                        leader=Int32,
                        leader_epoch=Int32,
                        replicas=_NODES,
                        in_sync=_NODES,
                        offline=_NODES,
                    )
                ),
                operations=Int32,
            )
        ),
        operations=Int32,
    )


class _MetadataRequest10(RequestStruct):
    API_KEY = 3
    API_VERSION = 10
    RESPONSE_TYPE = _MetadataResponse10
    SCHEMA = _struct(
        topics=CompactArray(_struct(topic_id=_Uuid, name=_TEXT)),
        auto_create=Boolean,
        cluster_operations=Boolean,
        topic_operations=Boolean,
    )


class DescribeTopics(Request[_MetadataRequest10]):
    """Gives a topic's id, which changes when it is recreated, and the caller's rights on it."""

    API_KEY = 3

    def __init__(self, *names: str) -> None:
        self._names = names

    def build(self, request_struct_class: type[_MetadataRequest10]) -> _MetadataRequest10:
        return request_struct_class([(bytes(16), name) for name in self._names], False, False, True)


class _CreateTopicsRequest4(CreateTopicsRequest_v3):
    API_VERSION = 4


class CreateTopic(Request[_CreateTopicsRequest4]):
    """One partition. From this version on, -1 asks for the broker's default replication."""

    API_KEY = 19

    def __init__(self, name: str, settings: dict[str, str]) -> None:
        self._topic: tuple[object, ...] = (name, 1, -1, [], list(settings.items()))

    def build(self, request_struct_class: type[_CreateTopicsRequest4]) -> _CreateTopicsRequest4:
        return request_struct_class([self._topic], 10_000, False)
