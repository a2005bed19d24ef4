"""JSON that is nested too deep to skip.

An API server stores `managedFields` as it is given them, up to 10,000 levels deep. roost reads
nothing below a dozen, but a decoder must recurse even to pass over the rest.
"""

from typing import TypeVar

import msgspec
import numpy as np

_KEPT_DEPTH = 64
DEEPEST_STORED = 20_000
_CHUNK = 2**22

T = TypeVar("T")


def decode_any_depth(decoder: msgspec.json.Decoder[T], raw: bytes | msgspec.Raw) -> T:
    try:
        return decoder.decode(raw)
    except RecursionError:
        return decoder.decode(flattened(bytes(raw)))


def flattened(raw: bytes) -> bytes:
    """With null in place of all that lies deep. What no API server wrote is left as it is."""
    text = np.frombuffer(raw.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    edges: list[int] = []
    depth, quoted = 0, False
    for start in range(0, len(text), _CHUNK):
        chunk = text[start : start + _CHUNK]
        in_string = np.logical_xor.accumulate(chunk == ord('"')) ^ quoted
        folded = chunk | 0x20  # Square brackets differ from braces in this bit alone.
        steps = ((folded == ord("{")).astype(np.int8) - (folded == ord("}"))) * ~in_string
        places = steps.nonzero()[0]
        opens, depths = steps[places] > 0, depth + steps[places].cumsum()
        if depths.max(initial=0) > DEEPEST_STORED:
            return raw
        edges += (start + (places + ~opens)[depths - opens == _KEPT_DEPTH]).tolist()
        depth, quoted = int(depths[-1]) if len(depths) else depth, bool(in_string[-1])
    if depth:
        return raw
    kept = zip([0, *edges[1::2]], [*edges[::2], len(raw)], strict=True)
    return b"null".join(raw[start:end] for start, end in kept)
