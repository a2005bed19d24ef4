"""What-ifs on the journal's latest state. They take their turn with explanations."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, TypeVar

import msgspec
from litestar import get
from litestar.exceptions import ServiceUnavailableException
from litestar.params import QueryParameter

from roost.api.explainer import Reading
from roost.api.hub import Hub
from roost.api.paging import DEFAULT_PAGE, Cursor, Limit, read_cursor, write_cursor
from roost.api.routes import CLUSTER, Call, Name, Shared
from roost.api.scoping import SCOPED
from roost.domain.errors import InputError
from roost.domain.scope import Scope
from roost.domain.selectors import ZONE
from roost.whatif.answer import LISTS, Answer, within
from roost.whatif.question import Question, read_question
from roost.whatif.what_if import WhatIf

MOST_AT_ONCE = 2
"""So that they cannot fill the explanations' queue."""
LONGEST_S = 120
PAGE_S = 2
"""No further scenario is begun after this, so that explanations get their turn."""
_SCENARIOS_A_PAGE = 100
_MOST_TERMS = 100

T = TypeVar("T")
Without = Annotated[
    list[str] | None, QueryParameter(description="NODE or LABEL=VALUE.", max_items=_MOST_TERMS)
]
With = Annotated[
    list[str] | None, QueryParameter(name="with", description="N:NODE.", max_items=_MOST_TERMS)
]


class Scenario(Answer, frozen=True, kw_only=True):
    counts: dict[str, int]
    """The length of each list before it was cut to `limit`."""
    as_of: datetime
    stale: str | None


class Resilience(msgspec.Struct):
    label: str
    values: int
    unlabelled: int
    scenarios: list[Scenario]
    next: str | None


@get(f"{CLUSTER}/what-if", opt=SCOPED)
async def what_if(
    request: Call,
    hub: Shared,
    name: Name,
    without: Without = None,
    with_: With = None,
    limit: Limit = DEFAULT_PAGE,
) -> Scenario:
    """Who goes down and what fits nowhere without some nodes, or with more."""
    if not (without or with_):
        raise InputError("say what to suppose: without, or with")

    def work(supposing: WhatIf, reading: Reading) -> Scenario:
        return _scenario(supposing.answer(), reading, request.user.scope, limit)

    return await _ask(hub, name, read_question(without or (), with_ or (), None), work)


@get(f"{CLUSTER}/resilience", opt=SCOPED)
async def resilience(
    request: Call,
    hub: Shared,
    name: Name,
    each: Annotated[str, QueryParameter(description="A label of nodes.")] = ZONE,
    without: Without = None,
    with_: With = None,
    limit: Limit = DEFAULT_PAGE,
    cursor: Cursor = None,
) -> Resilience:
    """A what-if for each value of a label. A page has as many as take two seconds, or one."""
    question = read_question(without or (), with_ or (), each)
    after = read_cursor(cursor, tuple[str])

    def work(supposing: WhatIf, reading: Reading) -> Resilience:
        left = [value for value in supposing.values if after is None or value > after[0]]
        scenarios, ends = [], time.monotonic() + PAGE_S
        for value in left[:_SCENARIOS_A_PAGE]:
            scenarios.append(_scenario(supposing.answer(value), reading, request.user.scope, limit))
            if time.monotonic() >= ends:
                break
        last = (left[len(scenarios) - 1],) if len(scenarios) < len(left) else None
        label, values = question.each or each, len(supposing.values)
        return Resilience(label, values, supposing.unlabelled, scenarios, write_cursor(last))

    return await _ask(hub, name, question, work)


async def _ask(hub: Hub, name: str, question: Question, work: Callable[[WhatIf, Reading], T]) -> T:
    def answer(reading: Reading) -> T:
        ends = time.monotonic() + LONGEST_S

        def tick() -> None:
            if hub.stopping:
                raise ServiceUnavailableException("the API is stopping")
            if time.monotonic() >= ends:
                raise InputError(
                    f"this takes over {LONGEST_S} seconds; ask `roost what-if` instead"
                )

        return work(WhatIf(reading.picture.state, reading.picture.now, question, tick), reading)

    with hub.one_of(MOST_AT_ONCE, "what-ifs"):
        return await hub.explainer.ask(name, answer)


def _scenario(whole: Answer, reading: Reading, scope: Scope, limit: int) -> Scenario:
    fields = msgspec.structs.asdict(within(whole, scope))
    return Scenario(
        **fields | {name: fields[name][:limit] for name in LISTS},
        counts={name: len(fields[name]) for name in LISTS},
        as_of=reading.picture.as_of,
        stale=reading.picture.stale,
    )


WHAT_IF_ROUTES = what_if, resilience
