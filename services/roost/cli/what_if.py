"""`roost what-if`."""

import dataclasses
from typing import Annotated

import typer
from msgspec.structs import asdict

from roost.cli.options import Format, Output, Top, option, with_groups
from roost.cli.plan_input import MoreFiles, PlanInput
from roost.cli.what_if_output import print_answer, print_each
from roost.explain.picture import stale_warning
from roost.runtime.terminal import note, print_json, progress
from roost.whatif.answer import Answer
from roost.whatif.question import read_question
from roost.whatif.what_if import EachAnswer, WhatIf


@dataclasses.dataclass(frozen=True)
class Supposition:
    without: Annotated[
        list[str] | None,
        option(
            "--without",
            "Lose this node, or all with this label. May be repeated.",
            metavar="NODE|LABEL=VALUE",
        ),
    ] = None
    with_: Annotated[
        list[str] | None,
        option("--with", "Add N nodes like NODE. May be repeated.", metavar="N:NODE"),
    ] = None
    each: Annotated[
        str | None, option("--each", "Lose every value of this label in turn.", metavar="LABEL")
    ] = None


@with_groups
def command(
    supposed: Supposition,
    given: PlanInput,
    more_files: MoreFiles = None,
    top: Top = 20,
    check: Annotated[bool, option("--check", "Exit with 1 unless all is clear.")] = False,
    output: Output = Format.TABLE,
) -> None:
    """Say who goes down and what fits nowhere if nodes are lost. Changes nothing."""
    question = read_question(supposed.without or (), supposed.with_ or (), supposed.each, "--")
    state, now, stale = picture = given.picture(more_files)
    stale = stale if given.at else None  # Otherwise the pods and nodes have just been read.
    if stale:
        note(stale_warning(stale, picture.as_of))
    found: Answer | EachAnswer
    with progress("Placing the replacements") as update:
        what_if, scenarios = WhatIf(state, now, question), []
        for number, value in enumerate(what_if.values, 1):
            update(f"Without {value} ({number:,} of {len(what_if.values):,})")
            scenarios.append(what_if.answer(value))
        found = what_if.gathered(scenarios) if question.each else what_if.answer()
    if output is Format.JSON:
        print_json(asdict(found) | {"as_of": picture.as_of, "stale": stale})
    elif isinstance(found, Answer):
        print_answer(found, top)
    else:
        print_each(found, top)
    if check and (stale or not found.all_clear):
        raise typer.Exit(1)
