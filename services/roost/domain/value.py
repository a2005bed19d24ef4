"""The base of every wire and journal type."""

import msgspec


class Value(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Immutable and acyclic. Defaults are left off the wire, so a default must never change."""
