"""A what-if's answer as tables."""

from collections.abc import Sequence

from roost.runtime.terminal import counted, note, print_table, print_top, say
from roost.whatif.answer import Affected, Answer, Prospect, Replacement, Stranded
from roost.whatif.what_if import EachAnswer

_NAMES_SHOWN = 3
_PROSPECTS = {
    Prospect.RETURNS: "returns once a replacement is Ready",
    Prospect.UNSURE: "may not return",
    Prospect.STAYS_DOWN: "stays down",
}


def print_answer(answer: Answer, top: int) -> None:
    changes = [
        f"{word} {counted(len(nodes), noun)} ({_some(nodes)})"
        for word, nodes, noun in (
            ("without", answer.lost_nodes, "node"),
            ("without", answer.absent_nodes, "absent node"),
            ("with", answer.added_nodes, "new node"),
        )
        if nodes
    ]
    say(f"W{' and '.join(changes)[1:]}:")
    say(answer.summary, "bold green" if answer.all_clear else "bold red")
    _print_damage(answer, top)
    for title, pods in (
        ("May be stranded", answer.at_risk),
        ("Cannot be predicted", answer.unpredictable),
        ("Gone for good", answer.gone),
        ("Preempted", answer.preempted),
        ("Back only once the nodes are deleted", answer.until_removed),
        ("Jobs interrupted", answer.interrupted),
        ("Pending already", answer.pending),
    ):
        print_top(title, ["namespace", "pod", "node", "why"], map(_pod, pods), top)
    for title, moves in (("Pending pods seated", answer.seated), ("Replaced", answer.moves)):
        print_top(title, ["namespace", "pod", "from", "to"], map(_move, moves), top)
    _print_notes([answer])


def _print_damage(answer: Answer, top: int) -> None:
    outages = (
        (
            each.workload,
            each.pods,
            "is preempted, and " * each.preempted + _PROSPECTS[each.prospect],
        )
        for each in answer.outages
    )
    print_top("Down", ["workload", "pods", "then"], outages, top)
    budgets = (
        (
            b.namespace,
            b.name,
            b.needs,
            b.had,
            b.left,
            "recovers" if b.recovers else "may stay broken",
        )
        for b in answer.budgets
    )
    print_top(
        "Budgets broken", ["namespace", "budget", "needs", "had", "left", "then"], budgets, top
    )
    for title, curable in (
        ("Stranded, and no added node would help", False),
        ("Stranded until nodes are added", True),
    ):
        pods = (_stranded(pod) for pod in answer.stranded if pod.curable == curable)
        print_top(title, ["namespace", "pod", "node", "why"], pods, top)
    if missing := answer.missing_nodes:
        say()
        say(f"Missing: {counted(sum(each.count for each in missing), 'node')}", "bold")
        print_table(
            ["count", "like", "which has"], ((m.count, m.like, m.description) for m in missing)
        )
        if (standby := answer.standby_nodes) and standby != missing:
            flags = " ".join(f"--with {each.count}:{each.like}" for each in standby)
            say(f"That is if they come after the loss. To stand ready before it: {flags}")


def print_each(each: EachAnswer, top: int) -> None:
    scenarios = sorted(each.scenarios, key=lambda answer: answer.all_clear)
    bad = [answer for answer in scenarios if not answer.all_clear]
    values = f"{counted(len(scenarios), 'value')} of {each.label}"
    if bad:
        say(f"Of {values}, {len(bad):,} cannot be lost without harm or doubt.", "bold red")
    else:
        say(f"All clear: any one of the {values} can be lost.", "bold green")
    rows = ((answer.value, len(answer.lost_nodes), answer.summary) for answer in scenarios)
    print_top("Each in turn", ["without", "nodes", "then"], rows, top)
    outages = sorted(
        (outage.prospect.rank, outage.workload, answer.value, outage.prospect)
        for answer in bad
        for outage in answer.outages
    )
    down = ((workload, value, _PROSPECTS[prospect]) for _, workload, value, prospect in outages)
    print_top("Down", ["workload", "without", "then"], down, top)
    if bad:
        say()
        say(f"For one in full, use --without {each.label}={bad[0].value} in place of --each.")
    if each.unlabelled:
        note(f"Never lost, for lack of the label: {counted(each.unlabelled, 'node')}.")
    _print_notes(scenarios)


def _print_notes(answers: Sequence[Answer]) -> None:
    if kinds := answers[0].unchecked:
        note(f"Not checked, as the input has no such objects: {', '.join(kinds)}.")
    for text in dict.fromkeys(text for answer in answers for text in answer.notes):
        note(text)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)


def _pod(pod: Affected) -> tuple[object, ...]:
    return pod.namespace, pod.pod, pod.node, pod.why


def _stranded(pod: Stranded) -> tuple[object, ...]:
    doubt = "" if pod.in_every_order else ". In another order of arrival it fits"
    return pod.namespace, pod.pod, pod.node, pod.why + doubt


def _move(move: Replacement) -> tuple[object, ...]:
    return move.namespace, move.pod, move.source, move.to
