"""The chance of a good landing under ties, nominations and sampling."""

from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roost.scheduling.sampling import chance_in_random_sample, chance_in_run, sample_size
from tests.scheduling.scenes import Scene
from tests.support.manifests import REQUIRED, node, pod, prefers


def test_tied_nodes_are_equally_likely():
    placement = Scene(*map(node, "abcd"), pod("load", "d", cpu="4")).place()
    assert placement.chance(np.array([True, False, False, True])) == pytest.approx(1 / 3)


def test_a_nominated_node_wins_unscored_if_it_fits():
    scene = Scene(node("a"), node("b"), node("c", pods=0), pod("load", "b", cpu="4"))
    winners = [scene.names(scene.place(nominated=name).winners) for name in ("b", "c", "gone")]
    assert winners == ["b", "a", "a"]


@pytest.mark.parametrize(
    ("nodes", "percentage", "size"),
    [(99, 0, 99), (200, 0, 100), (500, 0, 230), (2000, 0, 680), (6000, 0, 300), (500, 100, 500)],
)
def test_sample_sizes(nodes, percentage, size):
    assert sample_size(nodes, percentage) == size


def pools(in_pool, **profile):
    """200 nodes, of which the scheduler scores 100."""
    nodes = (node(f"n{n:03}", labels={"pool": str(in_pool(n))}) for n in range(200))
    scene = Scene(*nodes, **profile)
    placement = scene.place(affinity=prefers("pool", "True"))
    return placement.sampled, placement.chance(placement.winners)


def test_a_sample_may_miss_the_preferred_nodes_most_of_all_if_they_are_neighbours():
    assert pools(lambda n: n == 7) == (True, pytest.approx(0.5))
    assert pools(lambda n: n < 20) == (True, pytest.approx(119 / 200))
    assert pools(lambda n: n in (0, 100)) == (True, pytest.approx(1 - 100 * 99 / (200 * 199)))
    assert pools(lambda n: n == 7, percentage=100) == (False, 1)


def test_the_sample_size_follows_the_named_nodes():
    names = [f"n{n:03}" for n in range(300)]
    terms = [
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
        for name in names[:120]
    ]
    scene = Scene(*map(node, names))
    assert scene.place().sample == 144
    pinned = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    assert scene.place(affinity=pinned).sample == 100


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1, 2, 700]), st.booleans(), st.integers(1, 3)),
        min_size=2,
        max_size=8,
    ),
    st.integers(0, 6),
)
def test_the_formulas_equal_a_count_over_every_possible_sample(nodes, size):
    totals, good, starts = map(np.array, zip(*nodes, strict=True))
    count, size = len(nodes), 1 + size % (len(nodes) - 1)

    def share(sample):
        best = max(totals[row] for row in sample)
        return fmean(good[row] for row in sample if totals[row] == best)

    anywhere = fmean(map(share, combinations(range(count), size)))
    runs = [share([(first + step) % count for step in range(size)]) for first in range(count)]
    assert chance_in_random_sample(totals, good, size) == pytest.approx(anywhere)
    assert chance_in_run(totals, good, size, starts) == pytest.approx(fmean(runs, starts.tolist()))
