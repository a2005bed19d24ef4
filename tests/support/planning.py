"""The pure core, fed with Kubernetes JSON from `tests.support.manifests`."""

from roost.domain.facts import REQUIRED_KINDS
from roost.domain.selectors import selects
from roost.domain.settings import Settings
from roost.explain.explanation import explanation_of
from roost.explain.picture import Picture
from roost.explain.targets import find_pods
from roost.explain.verdicts import Verdicts
from roost.journal.entries import Configured
from roost.journal.state import Book, State
from roost.planning.plan import plan
from roost.policy.model import DEFAULT_POLICY, Evictor, Policy, Profile
from roost.scheduling.config import SchedulerConfig
from tests.support.facts import fact_from_manifest

NOW = 1_800_000_000.0


def flatten(objects):
    for item in objects:
        if isinstance(item, list | tuple):
            yield from flatten(item)
        else:
            yield item


def facts_of(*objects):
    """Manifests, facts or nested lists of either."""
    return [fact_from_manifest(o) if isinstance(o, dict) else o for o in flatten(objects)]


def policy_with(*rules, evictor=None, **options):
    """The default policy plus these rules."""
    [default] = DEFAULT_POLICY.profiles
    return Policy((Profile("test", default.rules + rules, evictor or Evictor()),), **options)


def state_of(*objects, policy=DEFAULT_POLICY, scheduler=None, **settings):
    configuration = Configured(policy, Settings(**settings), scheduler or SchedulerConfig())
    state = State(book=Book(configuration))
    state.cluster.listed |= REQUIRED_KINDS
    for fact in facts_of(*objects):
        state.cluster.put(fact)
    return state


def plan_of(*objects, now=NOW, **options):
    return plan(state_of(*objects, **options), now)


def explain(state, now, target):
    return explanation_of(find_pods(state.cluster, target), Verdicts(Picture(state, now)))


def meets(node, term):
    """A node selector's term, read plainly and not by the model's columns."""
    named = selects(term.fields, {"metadata.name": node.name})
    return bool(term.labels or term.fields) and selects(term.labels, node.labels) and named


def destinations(planned):
    return [move.to for move in planned.moves]


def reasons(planned):
    return [held.reason for held in planned.held]
