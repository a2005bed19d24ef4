from hypothesis import given
from hypothesis import strategies as st

from roost.bus.kafka.assignor import share

topics = st.sets(st.sampled_from([f"t{n}" for n in range(20)]))
by_member = st.dictionaries(st.sampled_from("abcde"), topics, min_size=1)


@given(topics, by_member)
def test_shares_are_even_whatever_was_held(every, holds):
    shares = share(dict.fromkeys(holds, every), holds)
    sizes = [len(held) for held in shares.values()]
    assert sorted(topic for held in shares.values() for topic in held) == sorted(every)
    assert max(sizes) - min(sizes) <= 1


@given(by_member)
def test_a_member_gets_only_topics_that_it_has_seen(sees):
    shares = share(sees, {member: {"t0"} for member in sees})
    assert all(shares[member] <= sees[member] for member in sees)
    assert sum(map(len, shares.values())) == len(set().union(*sees.values()))


@given(topics)
def test_a_new_cluster_or_member_moves_nothing_between_the_others(every):
    before = share(dict.fromkeys("bc", every), {"b": set(), "c": set()})
    grown = share(dict.fromkeys("bc", every | {"new"}), before)
    joined = share(dict.fromkeys("abc", every), before | {"a": set()})
    assert all(joined[member] <= before[member] <= grown[member] for member in "bc")
