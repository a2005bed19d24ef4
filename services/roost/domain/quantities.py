"""Kubernetes quantities, parsed exactly."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from roost.domain.errors import InputError

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"

Resources = dict[str, int]
"""Millicores for cpu and whole units for all else, as the scheduler counts them."""

_MAX_AMOUNT = 2**63 - 1
_SCALES = {
    "": Fraction(1),
    **{s: Fraction(1, 1000**power) for power, s in enumerate("mun", 1)},
    **{s: Fraction(1000**power) for power, s in enumerate("kMGTPE", 1)},
    **{f"{s}i": Fraction(1024**power) for power, s in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40}))(?:[eE]([+-]?\d{1,3})|([numkMGTPE]|[KMGTPE]i))?",
    re.ASCII,
)


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> Fraction:
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        raise InputError(f"{text[:60]!r} is not a quantity; write one like 500m, 2 or 1.5Gi")
    number, exponent, suffix = match.groups()
    scale = Fraction(10) ** int(exponent) if exponent else _SCALES[suffix or ""]
    return Fraction(number) * scale


def to_amount(resource: str, quantity: Fraction) -> int:
    """Round up once, after any summing, to the unit of `Resources`."""
    return min(math.ceil(quantity * 1000 if resource == CPU else quantity), _MAX_AMOUNT)
