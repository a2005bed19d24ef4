"""What people are told about objects that are set aside."""

from collections.abc import Iterator
from itertools import islice

from roost.domain.aside import SetAsideObject
from roost.domain.facts import set_aside_object
from roost.scheduling.cluster import Cluster

MOST_NAMED = 10


def set_aside_counts(cluster: Cluster) -> dict[str, int]:
    return {kind: len(cluster.aside[kind]) for kind in sorted(cluster.aside)}


def set_aside_named(cluster: Cluster) -> tuple[SetAsideObject, ...]:
    """A few of each kind in turn, so that one kind's flood hides no other."""

    def named() -> Iterator[tuple[int, SetAsideObject]]:
        for kind in sorted(cluster.aside):
            first = islice(cluster.aside[kind].values(), MOST_NAMED)
            yield from enumerate(map(set_aside_object, first))

    return tuple(each for _, each in sorted(named(), key=lambda pair: pair[0])[:MOST_NAMED])
