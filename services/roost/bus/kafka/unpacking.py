"""Record batches to records, within bounds: a megabyte of gzip can stand for a gigabyte."""

import struct
import zlib
from collections.abc import Iterator

from aiokafka.record import MemoryRecords

from roost.bus.ports import MOST_UNPACKED_BYTES

_MOST_RECORDS = 20_000
"""In one batch. More would not fit its bound, were they messages."""
_ENOUGH_BYTES = 4 * 2**20
"""From one fetch. The next one brings the rest again."""

_FRAME = struct.Struct(">qi")
_HEADER = struct.Struct(">qi4xb4xhi30xi")
"""Of format 2: first offset, length, format, attributes, last offset's delta, record count."""
_PLAIN, _GZIP, _CODEC_BITS = 0, 1, 0b111
_GZIP_FRAME = 16 + zlib.MAX_WBITS


def unpack(data: bytes | None) -> Iterator[tuple[int, bytes]]:
    """A batch that cannot be opened becomes one empty record, so that it is set aside."""
    spent = 0
    for batch in _batches(data or b""):
        last, size, records = _FRAME.unpack_from(batch)[0], MOST_UNPACKED_BYTES, []
        try:
            first, _, version, attributes, delta, count = _HEADER.unpack_from(batch)
            if version == 2:
                last = first + delta
                size = _unpacked_size(batch, attributes & _CODEC_BITS)
                if size <= MOST_UNPACKED_BYTES and count <= _MOST_RECORDS:
                    records = _records(batch)
        except Exception:  # The codec and the parser have errors of their own.
            records = []
        yield from records
        if not records or records[-1][0] < last:
            yield last, b""
        if (spent := spent + size) >= _ENOUGH_BYTES:
            return


def _batches(data: bytes) -> Iterator[bytes]:
    """A fetch may end in part of one."""
    start = 0
    while start + _FRAME.size <= len(data):
        end = start + _FRAME.size + max(_FRAME.unpack_from(data, start)[1], 0)
        if end > len(data):
            return
        yield data[start:end]
        start = end


def _records(batch: bytes) -> list[tuple[int, bytes]]:
    opened = MemoryRecords(batch).next_batch()
    return [(each.offset, each.value or b"") for each in opened] if opened.validate_crc() else []


def _unpacked_size(batch: bytes, codec: int) -> int:
    """Or more than is allowed. roost's edges write gzip."""
    if codec == _PLAIN:
        return len(batch)
    if codec != _GZIP:
        return MOST_UNPACKED_BYTES + 1
    unpacking = zlib.decompressobj(wbits=_GZIP_FRAME)
    size = len(unpacking.decompress(batch[_HEADER.size :], MOST_UNPACKED_BYTES + 1))
    # A second member would be unpacked too, uncounted. No Kafka client writes one.
    return MOST_UNPACKED_BYTES + 1 if unpacking.unused_data else size
