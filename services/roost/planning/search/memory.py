"""The survey and the guard's answers, kept from round to round.

It is a cache: with a new one, a round looks at everything and gives the same answer. A family of
pods is looked at again when a fact has touched it, when an answer about the nodes that it went by
has changed, when its workload's part of the book has, or when its time has come.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from roost.domain.facts import Fact, PodDisruptionBudget, ResourceQuota
from roost.journal.state import State
from roost.planning.rehearsal import Circumstances, Rehearsal
from roost.planning.search.agenda import Agenda
from roost.planning.search.held import HoldIndex
from roost.planning.search.survey import Batch, Survey
from roost.planning.search.touched import Touched
from roost.planning.strategies.base import Misplaced
from roost.planning.strategies.reach import Question
from roost.scheduling.groups import family_key

_K = TypeVar("_K")


class _Asked(NamedTuple):
    question: Question
    answer: object
    families: set[str]


class Memory:
    def __init__(self, *, lasting: bool = True) -> None:
        """One that is not `lasting` serves one round, and takes no changes from another."""
        self._lasting = lasting
        self._facts: dict[tuple[str, str], Fact | None] = {}
        self._holds: set[str] = set()
        self._ground: object = None
        self._now = -math.inf
        self._survey: Survey | None = None
        self._forget()

    def _forget(self) -> None:
        self.agenda = Agenda()
        self._batches: dict[str, list[Batch]] = {}
        self._questions: dict[Question, _Asked] = {}
        self._asked_by: dict[str, tuple[_Asked, ...]] = {}
        self._due: dict[str, float] = {}
        self._next_due = math.inf
        self._from_everywhere: dict[int, dict[str, list[Misplaced]]] = {}
        self._circumstances: Circumstances | None = None
        self._unreal: set[str] = set()
        self._hold_index: HoldIndex | None = None

    def hold_index(self, state: State) -> HoldIndex:
        if self._hold_index is None or not self._follows(state):
            self._hold_index = HoldIndex(state.book.held)
        else:
            self._hold_index.follow(state.book.held, self._holds)
        return self._hold_index

    def refresh(self, rehearsal: Rehearsal) -> Agenda:
        """Bring it up to the cluster as the rehearsal now has it."""
        state, cluster = rehearsal.state, rehearsal.state.cluster
        if survey := self._survey:
            survey.take_up(rehearsal)
        else:
            survey = self._survey = Survey(rehearsal)
        touched, holds = Touched(cluster, self._facts), self._holds
        ground = state.book.configuration, cluster.version, frozenset(cluster.listed)
        went_back, self._now = rehearsal.clock.now < self._now, rehearsal.clock.now
        if touched.everything or went_back or self._ground != ground or not self._follows(state):
            self._forget()
            self._ground = ground
            touched.families = {family_key(group.shape) for group in cluster.groups.values()}
            holds = set(state.book.held)
        if self._hold_index:
            self._hold_index.follow(state.book.held, holds)
        if self._lasting:
            self._facts = cluster.changes = {}
            self._holds = state.hold_changes = set()
        self._follow_rehearsal(survey, touched)
        families = touched.families | (touched.guarded & self._batches.keys())
        families |= self._changed_everywhere(survey) | self._overdue(rehearsal.clock.now)
        if touched.any_node_fact:
            families |= self._answered_otherwise(rehearsal)
        self._look_at(families, survey)
        self.agenda.settle(state.book.held, holds, touched.nodes)
        rehearsal.clock.reached(self._next_due)
        # What the guard and the strategies have noted meanwhile depends on what was looked at.
        survey.take_up(rehearsal)
        return self.agenda

    def _follows(self, state: State) -> bool:
        return state.cluster.changes is self._facts and state.hold_changes is self._holds

    def _follow_rehearsal(self, survey: Survey, touched: Touched) -> None:
        cluster = survey.rehearsal.state.cluster
        was, now = self._circumstances, survey.rehearsal.circumstances()
        unreal, self._unreal, self._circumstances = self._unreal, survey.unreal, now
        if was is None:
            return
        if was.everywhere != now.everywhere:
            touched.guarded.update(self._batches)
        for workload in _differing(was.workloads, now.workloads):
            batches = self.agenda.batches.get(workload, ())
            touched.guarded.update(family_key(each.found[0].pod.shape) for each in batches)
        for uid in _differing(was.pods, now.pods) | (unreal ^ survey.unreal):
            if pod := cluster.pods.get(uid):
                touched.pod(pod)
        for key in _differing(was.budgets, now.budgets):
            if budget := cluster.of(PodDisruptionBudget).get(key):
                touched.budget(budget)
        for namespace in _differing(was.quotas, now.quotas):
            if cluster.in_namespace(ResourceQuota, namespace):
                touched.namespace(namespace)
        for namespace in _differing(was.namespaces, now.namespaces):
            touched.namespace(namespace)

    def _changed_everywhere(self, survey: Survey) -> set[str]:
        groups, changed = survey.rehearsal.state.cluster.groups.values(), set()
        for index, strategy in enumerate(survey.strategies):
            if strategy.looks_everywhere:
                named: dict[str, list[Misplaced]] = {}
                for found in strategy.misplaced(groups):
                    named.setdefault(family_key(found.pod.shape), []).append(found)
                changed |= _differing(self._from_everywhere.get(index, {}), named)
                self._from_everywhere[index] = named
        return changed

    def _overdue(self, now: float) -> set[str]:
        if now < self._next_due:
            return set()
        return {family for family, due in self._due.items() if due <= now}

    def _answered_otherwise(self, rehearsal: Rehearsal) -> set[str]:
        reach, families = rehearsal.penalties.reach, set[str]()
        for (question, terms), asked in list(self._questions.items()):
            if reach.work_out(question, *terms) != asked.answer:
                families |= self._questions.pop(asked.question).families
        return families

    def _look_at(self, families: Iterable[str], survey: Survey) -> None:
        rehearsal, next_due_went = survey.rehearsal, False
        index, reach = rehearsal.state.cluster.index, rehearsal.penalties.reach
        earlier = (clock := rehearsal.clock).take_review()
        for family in families:
            known = {i: each.get(family, ()) for i, each in self._from_everywhere.items()}
            reach.asked = {}
            batches = survey.batches(groups, known) if (groups := index.family(family)) else []
            for batch in batches:
                batch.guarded  # noqa: B018  # Now, since playing a move would change it.
            self.agenda.replace(self._batches.pop(family, ()), batches)
            if batches:
                self._batches[family] = batches
            self._note_questions(family, reach.asked)
            next_due_went |= self._due.pop(family, None) == self._next_due
            if (due := clock.take_review()) < math.inf:
                self._due[family], self._next_due = due, min(self._next_due, due)
        clock.reached(earlier)
        if next_due_went:
            self._next_due = min(self._due.values(), default=math.inf)

    def _note_questions(self, family: str, answers: Mapping[Question, object]) -> None:
        for asked in self._asked_by.pop(family, ()):
            asked.families.discard(family)
            if not asked.families and self._questions.get(asked.question) is asked:
                del self._questions[asked.question]
        noted = []
        for question, answer in answers.items():
            if (found := self._questions.get(question)) is None:
                found = self._questions[question] = _Asked(question, answer, set())
            found.families.add(family)
            noted.append(found)
        if noted:
            self._asked_by[family] = tuple(noted)


def _differing(one: Mapping[_K, object], other: Mapping[_K, object]) -> set[_K]:
    return {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}
