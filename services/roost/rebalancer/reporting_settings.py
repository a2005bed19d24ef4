"""Notes on a cluster's policy and settings."""

from collections.abc import Iterator, Sequence

from roost.domain.provenance import Binds, InForce
from roost.journal.entries import Configured
from roost.store.reports import Level, Note


def configuration_notes(configured: Configured, settings: Sequence[InForce]) -> Iterator[Note]:
    source = configured.provenance
    if problem := source.settings_problem:
        then = "nothing moves" if source.holds else "the last good ones stay in force"
        yield Note("settings-rejected", Level.BAD, f"settings rejected, so {then}: {problem}")
    if problem := source.policy_problem:
        then = "no strategy runs" if source.no_policy else "the last good one stays in force"
        yield Note("policy-rejected", Level.BAD, f"policy rejected, so {then}: {problem}")
    elif source.no_policy:
        yield Note("no-policy", Level.WARN, "there is no policy for it, so no strategy runs")
    elif not configured.policy.profiles:
        yield Note("policy-empty", Level.INFO, "its policy has no profile, so no strategy runs")
    for each in settings:
        # An executor that does not surge has a note of its own.
        if each.binds is not Binds.HUB and each.name != "surge":
            beside = "beside" if each.binds is Binds.BOTH else "and not"
            text = f"the executor's {each.name} binds, {each.executor}, {beside} the hub's"
            yield Note("capped", Level.INFO, f"{text}, {each.hub}")
