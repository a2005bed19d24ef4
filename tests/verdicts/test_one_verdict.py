"""Given one journal, every view gives a pod the same verdict. VERDICT_SEEDS=N asks for more."""

import os

import pytest
from msgspec.structs import replace

from roost.api import counts
from roost.audit import why
from roost.explain import plan_view, starting
from tests.verdicts.modes import MODES
from tests.verdicts.views import check

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("unhurried")]
SEEDS = int(os.environ.get("VERDICT_SEEDS", "1"))


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("mode", MODES)
async def test_every_view_gives_the_same_verdict(views, mode, seed):
    await check(views, mode, seed, most_by_cli=1 if SEEDS == 1 else 5)


async def _rounds_notes(self, cluster):
    return counts.Standing(None, False, None)


def _in_other_words(cluster, verdict, view=why.hold_view):
    return replace(view(cluster, verdict), detail="it moves")


@pytest.mark.parametrize(
    ("mode", "place", "name", "planted"),
    [
        ("spent_rate", counts.Counts, "latest", _rounds_notes),
        ("dry_run", plan_view, "_under", lambda move, verdict: move),
        ("window", why, "hold_view", _in_other_words),
        ("paused_at_the_hub", starting.Starting, "blocker", lambda *_, **__: None),
    ],
    ids=["the list is the rounds'", "plan omits the mode", "why differs", "all omit the mode"],
)
async def test_a_planted_disagreement_is_caught(views, monkeypatch, mode, place, name, planted):
    monkeypatch.setattr(place, name, planted)
    with pytest.raises(AssertionError):
        await check(views, mode, "planted", most_by_cli=2 * (place is why))
