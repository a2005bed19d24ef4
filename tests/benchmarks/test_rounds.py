"""The clusters of `rounds` are misplaced as they claim, and its figures are measured."""

import pytest

from benchmarks import rounds
from benchmarks.astray import CASES, ZONE_RETURNS, Way
from benchmarks.lab import Lab
from benchmarks.one_round import live_state, two_rounds

NODES, PODS = 50, 1500


@pytest.mark.parametrize("name", CASES)
def test_a_third_of_the_pods_are_misplaced_and_move_only_if_free(name):
    case = CASES[name]
    found = {way: two_rounds(live_state(NODES, case, way)) for way in case.ways}
    assert found[Way.OPTED_OUT]["held"] >= PODS * 0.3
    assert [way for way in found if found[way]["moves"]] == [Way.FREE]


def test_a_round_is_measured_in_a_process_of_its_own():
    figures = rounds.one_round(NODES, ZONE_RETURNS, Way.FREE)
    assert figures["moves"] == 10
    assert figures["cpu_s"] > 0 and figures["peak_mib"] > 30


@pytest.mark.server
def test_a_cold_start_ends_at_the_first_eviction():
    figures = rounds.cold_start(Lab(NODES), NODES)
    assert figures["roost_first_eviction_s"] > 0 and figures["roost_peak_mib"] > 30
