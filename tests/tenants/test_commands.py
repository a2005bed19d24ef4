"""`plan` and `explain` on files that hold an odd object."""

import json

import pytest

from tests.cli.conftest import roost  # noqa: F401
from tests.support import manifests as m

HOSTS = [f"host-{number}" for number in range(24_000)]
CLUSTER = [
    m.node("away"),
    m.node("home"),
    m.running("web", ["away"], affinity=m.prefers(m.HOSTNAME, "home")),
    m.pod("vast", namespace="odd", memory="1e1002"),
    m.pod("choosy", "home", namespace="odd", affinity=m.requires(m.HOSTNAME, *HOSTS)),
]


def test_plan_goes_on_and_lists_what_is_set_aside(roost):  # noqa: F811
    status, out, _ = roost("plan")
    assert status == 0 and "1 move" in out and "2 objects set aside" in out
    for scope, names in ((), ["choosy", "vast"]), (("-n", "default"), []):
        _, out, _ = roost("plan", "-o", "json", *scope)
        assert [each["name"] for each in json.loads(out)["set_aside"]] == names


@pytest.mark.parametrize("name", ["vast", "choosy"])
def test_explain_says_that_a_pod_is_set_aside(roost, name):  # noqa: F811
    status, out, _ = roost("explain", f"odd/{name}")
    assert status == 0 and "it is set aside" in out
