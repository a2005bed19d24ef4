"""Prefers the nodes that hold the pod's images, the more so the more widespread those are."""

from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import MAX_SCORE, Attempt

_MIB = 2**20
_LEAST = 23 * _MIB
_MOST_PER_IMAGE = 1000 * _MIB


def score(attempt: Attempt, scored: Mask) -> Ints:
    shape, nodes, version = attempt.shape, attempt.nodes, attempt.cluster.version
    containers = shape.init_images + shape.images
    images = containers + shape.volume_images if version >= (1, 36) else containers
    held = nodes.zeros()
    for image in images:
        holders, size = nodes.image(_tagged(image))
        if size:
            held += holders * int(size * (int(holders.sum()) / nodes.size))
    if not held.any():
        return held
    most = _MOST_PER_IMAGE * max(len(images if version >= (1, 37) else containers), 1)
    counted: Ints = held.clip(_LEAST, most)
    return MAX_SCORE * (counted - _LEAST) // (most - _LEAST)


def _tagged(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
