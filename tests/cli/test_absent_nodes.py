"""A snapshot with a zone cut out lists every kind, and must still give no all-clear."""

import json

import pytest

from roost.domain.facts import REQUIRED_KINDS
from tests.support.manifests import LONG_AGO, node, pod, running

WHOLE = {
    "apiVersion": "roost.dev/v1",
    "kind": "Snapshot",
    "serverVersion": "v1.34.3",
    "takenAt": LONG_AGO,
    "listed": sorted(REQUIRED_KINDS),
}
CLUSTER = [WHOLE, node("a"), running("web", ["a", "cut-1", "cut-2"])]


@pytest.mark.parametrize("command", [["plan"], ["explain", "web-0"], ["explain", "web-1"]])
def test_the_table_and_the_json_both_name_the_nodes(roost, command):
    _, out, _ = roost(*command)
    assert "No all-clear: pods name node cut-1 and 1 more, which the input lacks" in out
    assert "Nothing to move" not in out
    answer = json.loads(roost(*command, "-o", "json")[1])
    assert answer["unchecked"] == ["the pods of node cut-1 and 1 more"]


def test_a_finished_pod_may_outlive_its_node(roost):
    objects = [WHOLE, node("a"), running("web", ["a"]), pod("done", "cut", phase="Succeeded")]
    _, out, err = roost("plan", objects=objects)
    assert out.startswith("Nothing to move") and not err
