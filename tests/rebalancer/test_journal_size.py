"""--journal-size and a full disk, under a running rebalancer. tests/soak fills real disks."""

import secrets
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from roost.audit.replay import replay
from roost.cli.rebalancer import parse_journal_size
from roost.domain.errors import InputError
from roost.domain.events import Upserted
from roost.rebalancer import housekeeping, service
from roost.rebalancer.options import JournalSize, RebalancerOptions
from roost.rebalancer.shares import ceiling, needs_snapshot, spans_to_drop
from roost.rebalancer.worker import Shared
from roost.runtime import retry
from roost.store import database as database_module
from roost.store import tables, weights
from roost.store.address import locate
from roost.store.database import Database
from roost.store.disk import Disk
from roost.store.schema import open_database
from roost.store.status import list_clusters
from roost.store.weights import Span
from tests.rebalancer.fleet import Fleet
from tests.store.journals import execute, rows
from tests.support.hub import configured
from tests.support.manifests import node
from tests.support.planning import facts_of
from tests.support.waiting import eventually

MIB = 2**20


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(service, "POLL_S", 0.1)
    monkeypatch.setattr(housekeeping, "LOOK_EVERY_S", 0.05)
    monkeypatch.setattr(housekeeping, "WEIGH_EVERY_S", 0.2)
    monkeypatch.setattr(retry, "LONGEST_DELAY_S", 0.25)


@pytest.fixture(params=["sqlite", "postgres"])
def address(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return locate(url, tmp_path)


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=8), st.integers(0, 2 * 10**6))
def test_the_ceiling_is_as_high_as_the_budget_allows_and_never_below_an_even_share(sizes, budget):
    most = ceiling(sizes, budget)
    assert sum(min(size, most) for size in sizes) <= budget
    assert most >= budget // len(sizes)
    assert most >= max(sizes) or sum(min(size, most + 1) for size in sizes) > budget


def test_a_journal_is_cut_as_little_as_will_do_and_keeps_its_last_snapshot():
    spans = [Span(0, 0, 0, 50), Span(5, 1, 10, 20), Span(9, 2, 10, 10)]
    assert [spans_to_drop(spans, most) for most in (100, 99, 50, 49, 0)] == [0, 1, 1, 2, 2]
    assert needs_snapshot([Span(5, 1, 10, 26)], 100)
    assert not needs_snapshot([Span(5, 1, 10, 25)], 100)
    assert not needs_snapshot([Span(5, 1, 90, 26)], 100)


@pytest.mark.parametrize("size", ["7", "7GB", "500m", "-1Gi", "1e999", "lots", "0%", "100%"])
def test_a_size_that_would_cost_all_history_is_refused(size):
    with pytest.raises(InputError, match="--journal-size"):
        parse_journal_size(size)


async def churn(fleet, edge, name, count, width=40):
    """Entries that hardly compress. Returns once they are stored."""
    before = (await heads(fleet))[name]
    labels = ({f"l{n}": secrets.token_urlsafe(24) for n in range(width)} for _ in range(count))
    await edge.watcher.publish(Upserted(facts_of(node("x", labels=each))[0]) for each in labels)

    async def stored():
        return (await heads(fleet))[name] >= before + count

    await eventually(stored)


async def heads(fleet):
    return {row.name: row.head_seq for row in await rows(fleet.database, tables.clusters)}


async def until_notes(fleet, name, *codes):
    async def noted():
        [view] = await list_clusters(fleet.database, time.time(), name)
        return [note.code for note in view.notes] == list(codes) and view

    return await eventually(noted, f"the notes {codes}")


def gauge(name, **labels):
    return REGISTRY.get_sample_value(name, labels)


async def test_a_busy_cluster_is_cut_to_fit_and_a_quiet_one_keeps_everything(address):
    async with open_database(address, migrate=True) as database, Fleet(database) as fleet:
        quiet, busy = await fleet.join("quiet", "web"), await fleet.join("busy", "web")
        async with fleet.rebalancer(journal_size=JournalSize(2 * MIB), snapshot_entries=100):
            await quiet.carry_out(await quiet.command())
            await churn(fleet, quiet, "quiet", 150, width=1)
            open_move = await busy.command()
            await until_notes(fleet, "busy")
            while not gauge("roost_journal_cut", cluster="busy"):
                await churn(fleet, busy, "busy", 400)
            await churn(fleet, busy, "busy", 400)
            view = await until_notes(fleet, "busy", "journal-cut")
            assert "reaches back" in view.notes[0].text
            await busy.carry_out(open_move)
            await fleet.until_states("landed", "landed")
            await eventually(lambda: gauge("roost_journals_bytes", part="used") <= 2 * MIB)
            assert gauge("roost_journal_cut", cluster="quiet") == 0
        assert gauge("roost_journal_cut", cluster="busy") is None
        kept = sum(len(row.entries) for row in await rows(database, tables.fact_runs))
        assert 0 < kept < 2 * MIB
        reports = [await replay(database, name, verify=True) for name in ("quiet", "busy")]
    assert [(each.problem, each.pruned > 0) for each in reports] == [(None, False), (None, True)]


async def test_it_warns_before_it_cuts_and_asks_for_the_snapshots_to_cut_at(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as db, Fleet(db) as fleet:
        edge = await fleet.join("prod", "web")
        async with fleet.rebalancer(journal_size=JournalSize(2 * MIB)):
            await edge.command()
            while (await weights.files(db)).in_use < 0.76 * 2 * MIB:
                await churn(fleet, edge, "prod", 100)
            view = await until_notes(fleet, "prod", "journal-filling")
            assert view.condition == "healthy"
            assert (await rows(db, tables.clusters))[0].base_seq == 0
            await churn(fleet, edge, "prod", 400)
            await until_notes(fleet, "prod", "journal-cut")
        assert (await replay(db, "prod", verify=True)).problem is None


async def test_the_journal_of_a_cluster_that_nobody_serves_gives_way_too(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as db:
        async with Fleet(db) as fleet, fleet.rebalancer(snapshot_entries=100):
            edge = await fleet.join("gone", "web")
            await edge.command()
            for _ in range(3):
                await churn(fleet, edge, "gone", 400)
        async with Fleet(db) as fleet, fleet.rebalancer(journal_size=JournalSize(MIB)):
            await execute(db, tables.clusters.update().values(status_wall=1))

            async def fits():
                return (await weights.files(db)).in_use <= MIB

            await eventually(fits)
        assert (await replay(db, "gone", verify=True)).problem is None


async def test_weighing_bit_by_bit_agrees_with_weighing_at_once_and_with_the_disk(address):
    async with open_database(address, migrate=True) as database, Fleet(database) as fleet:
        edge = await fleet.join("prod", "web")
        empty = (await weights.files(database)).size
        async with fleet.rebalancer(snapshot_entries=500):
            await edge.command()
            for width in 1, 40, 300, 10:
                await churn(fleet, edge, "prod", 200, width)
                await weights.weigh(database, "prod")
        bit_by_bit = await weights.weigh(database, "prod")
        assert await weights.sizes(database) == {"prod": bit_by_bit.size}
        await execute(database, tables.weights.delete())
        assert await weights.weigh(database, "prod") == bit_by_bit
        assert 0.7 < bit_by_bit.size / ((await weights.files(database)).size - empty) < 1.05


async def test_on_a_full_disk_nothing_is_ordered_and_it_goes_on_when_there_is_room(
    tmp_path, monkeypatch
):
    free = 900 * MIB
    for module in database_module, housekeeping:
        monkeypatch.setattr(module, "disk_of", lambda _: Disk(1000 * MIB, free))
    async with open_database(locate(None, tmp_path), migrate=True) as db, Fleet(db) as fleet:
        edge = await fleet.join("prod", "api", "web")
        async with fleet.rebalancer(lambda *_: configured(max_in_flight=1)):
            first = await edge.command()
            free = 150 * MIB
            await until_notes(fleet, "prod", "disk-low")
            free = 50 * MIB
            await edge.carry_out(first)
            view = await until_notes(fleet, "prod", "disk-full", "disk-low")
            assert (view.condition, view.fresh) == ("disk-full", False)
            await eventually(lambda: gauge("roost_disk_full", cluster="prod"))
            [unreported] = await list_clusters(db, time.time() + 3600)
            assert unreported.condition == "disk-full"
            assert len(edge.moves) == 1
            free = 900 * MIB
            await edge.carry_out(await edge.command(2))
            await fleet.until_states("landed", "landed")
            await until_notes(fleet, "prod")
            assert gauge("roost_disk_full", cluster="prod") == 0
        assert (await replay(db, "prod", verify=True)).problem is None


async def test_a_size_cures_a_disk_that_a_journal_with_no_snapshot_to_cut_at_has_filled(
    tmp_path, monkeypatch
):
    async with open_database(locate(None, tmp_path), migrate=True) as db, Fleet(db) as fleet:
        edge = await fleet.join("prod", "web")
        async with fleet.rebalancer():
            command = await edge.command()
            await churn(fleet, edge, "prod", 1500)
        monkeypatch.setattr(database_module, "disk_of", lambda _: Disk(10 * MIB, MIB // 2))
        await edge.carry_out(command)
        async with fleet.rebalancer(journal_size=JournalSize(MIB)):
            await fleet.until_states("landed")
            await until_notes(fleet, "prod", "journal-cut")
        assert (await replay(db, "prod", verify=True)).problem is None


def test_a_file_that_once_filled_the_disk_and_was_pruned_leaves_it_no_longer_low():
    assert not Disk(1000 * MIB, 60 * MIB).with_reusable(300 * MIB).low
    assert Disk(1000 * MIB, MIB).with_reusable(300 * MIB).low


async def test_a_percentage_follows_a_volume_that_grows(tmp_path, monkeypatch):
    total = 100 * MIB
    monkeypatch.setattr(housekeeping, "disk_of", lambda _: Disk(total, total))
    async with (
        open_database(locate(None, tmp_path), migrate=True) as db,
        Fleet(db) as fleet,
        fleet.rebalancer(journal_size=parse_journal_size("70%")),
    ):
        await eventually(lambda: gauge("roost_journals_bytes", part="limit") == 70 * MIB)
        total = 200 * MIB
        await eventually(lambda: gauge("roost_journals_bytes", part="limit") == 140 * MIB)


def test_a_percentage_of_postgress_disk_is_refused():
    shared = Shared(None, RebalancerOptions(None, journal_size=JournalSize(percent=70)))
    with pytest.raises(InputError, match="cannot be seen: give --journal-size like"):
        housekeeping.Housekeeper(shared, Database(locate("postgresql://127.0.0.1:1/x", None)), ())
