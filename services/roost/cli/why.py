"""`roost why`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from roost.audit.times import format_time
from roost.cli.db import DatabaseOptions
from roost.cli.history import print_moves
from roost.cli.options import Format, OnlyCluster, Output, plain_name, with_groups
from roost.cli.plan_output import print_stale
from roost.cli.proposals import print_proposal, signed
from roost.domain.markers import DRAIN
from roost.domain.moves import way_sentence
from roost.runtime.terminal import counted, print_json, print_table, say

if TYPE_CHECKING:
    from roost.audit.operation_story import OperationStory
    from roost.audit.story import Reasoning, Story
    from roost.audit.trigger import Happening, Trigger
    from roost.explain.explanation import Explanation
    from roost.store.queries_cluster import HoldView
    from roost.store.queries_orders import OrderView


@with_groups
def command(
    subject: Annotated[
        str,
        typer.Argument(
            metavar="ID|NS/POD",
            help="The start of the id of a move, an operation or a proposal; or a pod.",
            callback=plain_name,
        ),
    ],
    where: DatabaseOptions,
    cluster: OnlyCluster = None,
    output: Output = Format.TABLE,
) -> None:
    """Tell from the journal why a pod was moved or is held, or how an operation went."""
    from roost.audit.why import why

    answer = where.run(lambda database: why(database, subject, cluster, time.time()))
    if output is Format.JSON:
        print_json(answer)
        return
    if answer.proposal:
        print_proposal(answer.proposal)
    if answer.order:
        _print_order(answer.order)
    if answer.operation:
        _print_operation(answer.operation)
    if answer.verdict:
        _print_verdict(answer.verdict, answer.held)
    if answer.verdict and answer.story:
        say()
    if answer.story:
        _print_story(answer.story)
    if answer.earlier:
        _heading("Earlier moves of this pod")
        print_moves(answer.earlier)


def _heading(text: str) -> None:
    say()
    say(text, "bold")


def _print_verdict(explained: "Explanation", hold: "HoldView | None") -> None:
    print_stale(explained.stale, explained.as_of)
    if hold:
        say(f"{hold.namespace}/{hold.pod} in {hold.cluster} is held: {hold.reason}", "bold")
    say(explained.verdict)
    for sentence in explained.advice:
        say(sentence)


def _print_order(order: "OrderView") -> None:
    to = f" to {order.to}" if order.to else ""
    say(f"Order {order.id}: move {order.namespace}/{order.pod}{to}, {order.state}", "bold")
    why = order.reason and f": {order.reason}"
    say(f"Ordered by {order.by} at {format_time(order.ordered_at)} in {order.cluster}{why}")
    for sentence in filter(None, (order.detail, order.cure)):
        say(sentence)


def _print_story(story: "Story") -> None:
    move = story.move
    route = f"from {move.from_ or 'no node'}" + (f" to {move.to}" if move.to else "")
    say(f"Move {move.id}: {move.namespace}/{move.pod} {route}, {move.state}", "bold")
    say(f"Workload {move.workload} in cluster {move.cluster}, operation {move.operation}")
    if story.operation.whole_nodes:
        say(f"It is part of the operation to {story.operation.goal}.")
    if way := way_sentence(move.surge, move.downtime_advice):
        say(way)
    if story.approval:
        say(signed("Approved", story.approval))
    elif move.decided_by:
        say(f"Ordered by {move.decided_by}")
    _print_trigger(story.trigger)
    _heading("Policy")
    if story.policy is None:
        say("None was recorded, so the default one applied.")
    else:
        since = f", since {format_time(story.policy.since)}" if story.policy.since else ""
        say(f"{', '.join(story.policy.strategies)}{since}")
    _print_decision(story.decision)
    _heading("What happened")
    print_table(["time", "step", "detail"], _steps(story))
    if story.meanwhile:
        _heading("What changed on those two nodes meanwhile")
        _print_events(story.meanwhile)


def _print_operation(story: "OperationStory") -> None:
    it = story.operation
    say(f"Operation {it.id}: {it.goal}, {it.state}", "bold")
    say(f"{it.strategy} in cluster {it.cluster}, on {', '.join(it.nodes)}")
    if it.detail:
        say(it.detail)
    if story.approval:
        say(signed("Approved", story.approval))
    _print_trigger(story.trigger, inferring=False)
    if story.order:
        say(f"The order: {DRAIN}={story.order}")
    if story.in_the_way:
        _heading("In the way")
        pods = ((f"{p.namespace}/{p.pod}", p.node, p.reason, p.detail) for p in story.in_the_way)
        print_table(["pod", "node", "reason", "detail"], pods)
    _heading("What happened")
    print_table(
        ["time", "step", "detail"], ((format_time(s.at), s.step, s.detail) for s in story.steps)
    )
    if it.planned_moves or story.moves:
        planned = counted(it.planned_moves, "move")
        _heading(f"{planned} planned, {it.evicted:,} evicted, {it.landed:,} landed")
    if story.moves:
        print_moves(story.moves)
    if story.moves_left_out:
        say(f"These are the latest. `roost history --operation {it.id}` lists all.")


def _print_trigger(trigger: "Trigger", *, inferring: bool = True) -> None:
    inferred = inferring and not trigger.recorded
    _heading("Trigger, inferred from the entries before" if inferred else "Trigger")
    say(trigger.summary)
    if held := trigger.held_before:
        say(f"Held from {format_time(held.at)} as {held.reason}: {held.detail}")
    if trigger.events:
        _print_events(trigger.events)


def _print_events(events: list["Happening"]) -> None:
    rows = [(format_time(e.at), e.seq, e.about, e.what) for e in events]
    print_table(["time", "entry", "about", "what"], rows)


def _print_decision(decision: "Reasoning") -> None:
    _heading(f"Decision, in entry {decision.round}")
    say(f"{decision.strategy} in profile {decision.profile}: {decision.why}")
    if not decision.candidates:
        return
    say(f"Gain {decision.gain:g}, with a {decision.confidence:.1%} chance of a good landing")
    rows = [
        (
            node.node,
            "good" if node.good else "not better",
            sum(node.scores.values()),
            " ".join(f"{plugin}={score}" for plugin, score in node.scores.items() if score),
        )
        for node in decision.candidates
    ]
    print_table(["candidate", "landing", "total", "weighted scores"], rows)


def _steps(story: "Story") -> Iterator[tuple[str, str, str]]:
    move = story.move
    for step in story.steps:
        detail = step.detail
        if step.step == move.state and story.landing and move.to:
            detail += " (as predicted)" if story.landing.as_predicted else " (not as predicted)"
        yield format_time(step.at), step.step, detail
