"""The pod's nodeSelector and node affinity, and the affinity that its profile adds."""

from collections.abc import Iterator

from roost.domain.selectors import NodeTerm
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import MAX_SCORE, Attempt, Check


def checks(attempt: Attempt) -> Iterator[Check]:
    shape, nodes, added = attempt.shape, attempt.nodes, attempt.profile.added_required
    if shape.node_selector:
        yield Check(
            nodes.matching(shape.node_selector),
            lambda _: f"The nodeSelector needs {NodeTerm(shape.node_selector)}",
        )
    if (required := shape.required_nodes) is not None:
        yield Check(
            nodes.matching_any(required),
            lambda _: f"Required node affinity needs {describe(required)}",
        )
    if added is not None:
        yield Check(
            nodes.matching_any(added), lambda _: f"The scheduler profile needs {describe(added)}"
        )


def score(attempt: Attempt, scored: Mask) -> Ints | None:
    preferences = attempt.shape.preferred_nodes + attempt.profile.added_preferred
    if not preferences:
        return None
    raw = attempt.nodes.weights(preferences)
    return MAX_SCORE * raw // max(raw[scored].max(), 1)


def named_nodes(attempt: Attempt) -> int | None:
    """How many nodes the scheduler looks at, if every required term names its nodes."""
    names: set[str] = set()
    for term in attempt.shape.required_nodes or ():
        pins = [set(field.values) for field in term.fields if field.operator == "In"]
        if not pins:
            return None
        names |= set.intersection(*pins)
    return len(names & attempt.nodes.rows.keys()) if names else None


def describe(terms: tuple[NodeTerm, ...]) -> str:
    return " or ".join(filter(None, map(str, terms))) or "an empty term, which no node matches"
