"""A mark is set only while it is wanted, and is lifted with or without the hub."""

from contextlib import suppress

import pytest
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.commands import Mark, Unmark
from roost.domain.drains import DrainReport, DrainState, report_on
from roost.domain.errors import ForbiddenError
from roost.domain.events import Result
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark
from roost.executor.core import execute
from roost.executor.marks import lift_overdue
from roost.executor.rules import Rules
from tests.executor.fake_cluster import CrashError

APPLY = Rules(apply=True)
DRAIN = Marking(NodeMark.DRAINING, ("a", "b"), "op", "true")


@pytest.fixture
def mark(fake):
    ordered = {markers.DRAIN: "true"}
    fake.nodes = {n: Node(n, annotations=ordered, cordoned=n == "b") for n in "ab"}
    return Mark("mark", fake.time + 60, DRAIN, fake.time + 600)


def cordoned(fake):
    return [name for name, node in fake.nodes.items() if node.cordoned]


@pytest.mark.parametrize("crash_after", range(6))
@pytest.mark.parametrize(("state", "stay"), [("done", ["a", "b"]), ("failed", ["b"])])
async def test_repeated_after_any_crash_it_still_knows_whose_each_cordon_is(
    fake, mark, crash_after, state, stay
):
    fake.crash_after = crash_after
    with suppress(CrashError):
        await execute(mark, fake, APPLY)
    fake.crash_after = None
    assert (await execute(mark, fake, APPLY)).result is Result.MARKED
    assert cordoned(fake) == ["a", "b"]
    fake.paused = "paused by ops"
    unmark = Unmark("unmark", mark.expires_at, DRAIN, DrainReport(DrainState(state)))
    assert (await execute(unmark, fake, APPLY)).result is Result.UNMARKED
    fake.paused = None
    assert (await execute(mark, fake, APPLY)).result is Result.SUPERSEDED
    assert (cordoned(fake), report_on(fake.nodes["a"]).state) == (stay, state)


def forbid():
    raise ForbiddenError("cannot patch")


@pytest.mark.parametrize(
    ("trouble", "answer"),
    [
        (lambda fake: setattr(fake, "paused", "paused by ops"), ("refused", "paused")),
        (lambda fake: setattr(fake, "time", fake.time + 60), ("expired", "")),
        (lambda fake: fake.nodes.update(a=Node("a")), ("superseded", "")),
        (lambda fake: fake.before.update(change_node=forbid), ("refused", "forbidden")),
        (lambda fake: fake.broken.add("change_node"), ("expired", "")),
    ],
)
async def test_nothing_is_cordoned_when_the_command_no_longer_holds(fake, mark, trouble, answer):
    trouble(fake)
    outcome = await execute(mark, fake, APPLY)
    assert ((outcome.result, outcome.reason), cordoned(fake)) == (answer, ["b"])


async def test_a_node_that_its_owner_has_just_kept_is_not_freed(fake, mark):
    fake.nodes["a"] = kept = Node("a", annotations={markers.SCALE_DOWN_DISABLED: "true"})
    outcome = await execute(
        replace(mark, marking=Marking(NodeMark.EMPTIED, ("a",), "op")), fake, APPLY
    )
    assert (outcome.result, fake.nodes["a"]) == (Result.SUPERSEDED, kept)


async def test_an_overdue_cordon_is_lifted_and_its_order_answered(fake, mark):
    await execute(mark, fake, APPLY)
    for fake.time, lifted in (mark.until - 1, []), (mark.until, ["a", "b"]):
        assert [name async for name in lift_overdue(list(fake.nodes.values()), fake)] == lifted
    assert (cordoned(fake), report_on(fake.nodes["a"]).state) == (["b"], "failed")
    assert markers.DRAIN not in fake.nodes["a"].annotations


async def test_an_overdue_cordon_does_not_take_a_later_order_with_it(fake, mark):
    await execute(mark, fake, APPLY)
    later = fake.nodes["a"].annotations | {markers.DRAIN: '{"id":"later"}'}
    fake.nodes["a"], fake.time = replace(fake.nodes["a"], annotations=later), mark.until
    assert [name async for name in lift_overdue([fake.nodes["a"]], fake)] == ["a"]
    assert fake.nodes["a"].annotations == {markers.DRAIN: '{"id":"later"}'}
    assert cordoned(fake) == ["b"]
