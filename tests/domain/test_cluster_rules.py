"""Which version a cluster has, and which KubeDescheduler is its own."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roost.domain.facts import KubeDescheduler
from roost.domain.openshift import own_descheduler
from roost.domain.versions import parse_version


@given(st.from_regex(r"\d+\.\d+\.\d+", fullmatch=True))
def test_whatever_a_watcher_sends_is_read_as_journals_have_read_it(sent):
    major, minor, _ = sent.split(".")
    assert parse_version(sent) == (int(major), int(minor))


@pytest.mark.parametrize("text", ["v1.31.2+k3s1", "1.31+", "v1.31-eks", "1.31"])
def test_a_vendors_suffix_is_passed_over(text):
    assert parse_version(text) == (1, 31)


@pytest.mark.parametrize("text", ["", "fake", "1", "1.x", "9" * 5000 + ".1"], ids=lambda t: t[:9])
def test_what_is_no_version_gives_none(text):
    assert parse_version(text) is None


def test_the_own_descheduler_does_not_depend_on_the_order_of_arrival():
    other, first, second = (
        KubeDescheduler(*key.split("/")) for key in ("a/other", "b/cluster", "c/cluster")
    )
    assert {own_descheduler(order) for order in permutations([other, first, second])} == {first}
    assert own_descheduler([other]) is None
