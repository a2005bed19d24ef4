"""Orders in which replacements may reach the scheduler. Their controllers race for it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from zlib import crc32

from roost.domain.pods import Pod
from roost.domain.quantities import CPU, MEMORY

MANY_PODS = 2000
"""For more, one order is all that there is time for."""
_MOST_ORDERS = 12
_BYTES_A_MILLICPU = 4 * 2**20


class Order(NamedTuple):
    rank: Callable[[Pod], int]
    salt: int
    """Picks among nodes and victims that tie."""
    by_priority: bool = True
    """Otherwise the scheduler keeps up, and so takes each pod as it comes."""


def _size(pod: Pod) -> int:
    requests = pod.shape.requests
    return requests.get(CPU, 0) + requests.get(MEMORY, 0) // _BYTES_A_MILLICPU


def shuffled(salt: int, pod: Pod) -> int:
    return pow(crc32(f"{pod.namespace}/{pod.name}".encode()) + salt, 3, 2**31 - 1)


def orders_for(pods: int) -> list[Order]:
    """The first gives the answer. Small pods first is the cautious one: they split up the room."""
    if pods > MANY_PODS:
        return [Order(_size, 0)]
    count = min(_MOST_ORDERS, 3 * MANY_PODS // max(pods, 1))
    shuffles = (Order(partial(shuffled, salt), salt, salt % 3 == 0) for salt in range(3, count))
    return [Order(lambda _: 0, 0), Order(_size, 1), Order(lambda pod: -_size(pod), 2), *shuffles]
