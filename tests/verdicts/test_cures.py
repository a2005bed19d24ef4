"""A cure never sends a person the wrong way."""

import pytest

from roost.domain.blockers import Cause, Remedy
from roost.explain.cures import hold_cure, order_cure


def cure_of(cause):
    return hold_cure(None, cause.reason, cause().view)


def test_nobody_is_told_to_wait_for_what_will_not_clear_by_itself():
    lasting = (each for each in Cause if not each.passes and each.remedy is not Remedy.TIME)
    assert [each for each in lasting if cure_of(each).startswith("Wait: ")] == []


@pytest.mark.parametrize(
    ("cause", "useless"),
    [
        (Cause.SETTINGS_REJECTED, "`roost resume`"),
        (Cause.NOMINATIONS_IGNORED, "--steer"),
        (Cause.PAUSED_IN_CLUSTER, "`roost resume`"),
        (Cause.NO_EXECUTOR, "--apply"),
    ],
)
def test_a_cause_is_not_given_the_cure_of_another_with_the_same_reason(cause, useless):
    assert useless not in cure_of(cause) + order_cure(cause().view)
