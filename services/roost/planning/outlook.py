"""What the recommended policy would look at beyond a plan. A survey, so it costs no forecast."""

from collections import Counter

from msgspec.structs import replace

from roost.domain.scope import EVERYTHING, Scope
from roost.domain.value import Value
from roost.journal.state import Book, State
from roost.planning.operations import rehearsing
from roost.planning.plan import Plan
from roost.planning.search.survey import survey
from roost.policy.model import RECOMMENDED_POLICY
from roost.safety.clock import Clock


class Outlook(Value, frozen=True):
    workloads: int
    """Those with a misplaced pod that the plan does not mention. Some may prove unable to move."""
    strategies: dict[str, int]
    """Each workload counts for the first strategy that names it."""


def outlook(state: State, now: float, planned: Plan, scope: Scope = EVERYTHING) -> Outlook:
    configuration, [profile] = state.book.configuration, RECOMMENDED_POLICY.profiles
    used = {rule for each in configuration.policy.profiles for rule in map(type, each.rules)}
    rules = tuple(rule for rule in profile.rules if type(rule) not in used)
    policy = replace(RECOMMENDED_POLICY, profiles=(replace(profile, rules=rules),))
    other = State(state.cluster, Book(replace(configuration, policy=policy)))
    seen = {move.workload for move in planned.moves} | {held.workload for held in planned.held}
    found: Counter[str] = Counter()
    with rehearsing(other, Clock(now)) as rehearsal:
        for batch in survey(rehearsal):
            if batch.workload not in seen and scope.sees_workload(batch.workload):
                seen.add(batch.workload)
                found[batch.strategy.name] += 1
    return Outlook(found.total(), dict(found.most_common()))
