"""The first start with --journal-size, on journals that were never weighed."""

from roost.rebalancer.housekeeping import Housekeeper
from roost.rebalancer.options import JournalSize, RebalancerOptions
from roost.rebalancer.worker import Shared
from roost.store import tables, weights
from roost.store.address import locate
from roost.store.schema import open_database
from tests.rebalancer.fleet import Fleet
from tests.rebalancer.test_journal_size import churn
from tests.store.journals import rows


async def test_a_small_journal_does_not_pay_for_one_that_is_not_assigned_yet(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as database:
        async with Fleet(database) as fleet, fleet.rebalancer(snapshot_entries=50):
            for name, count in ("quiet", 60), ("busy", 1200):
                edge = await fleet.join(name, "web")
                await edge.command()
                await churn(fleet, edge, name, count)
        size = JournalSize((await weights.files(database)).in_use // 2)
        shared = Shared(None, RebalancerOptions(None, journal_size=size))
        await Housekeeper(shared, database, {"quiet"}).keep_size()
        assert {row.name: row.base_seq for row in await rows(database, tables.clusters)} == {
            "quiet": 0,
            "busy": 0,
        }
