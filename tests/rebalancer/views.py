"""A rig's cluster as the CLI, the API and the pages are given it, with no database between."""

from types import SimpleNamespace

import msgspec

from roost.rebalancer.held_count import HeldCount
from roost.rebalancer.reporting import status_of
from roost.store import status

WALL = 1_780_000_000.0  # 2026-05-28 20:26:40


def view(rig, *pending, wall=WALL, **columns):
    """`pending` are requests that no rebalancer has taken."""
    reported = status_of(rig.core, HeldCount(rig.core.state.book).by_reason, 0, rig.now)
    row = dict.fromkeys(status.clusters.columns.keys())
    row |= {"name": "prod", "status": msgspec.json.encode(reported), "status_wall": WALL}
    return status.view_of(SimpleNamespace(**row | columns), list(pending), wall, status.UNSERVED)


def notes(rig, *pending, **options):
    return {note.code: note.text for note in view(rig, *pending, **options).notes}
