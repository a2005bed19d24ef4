"""Real journals from the pure core, and short ways to store and read them."""

from sqlalchemy import delete, insert, select

from roost.journal.entries import Round
from roost.journal.evolve import evolve
from roost.journal.state import State
from roost.store.port import Commit
from roost.store.queries_journal import last_row, read_links
from roost.store.tables import fact_runs, journal
from tests.rebalancer.rig import Rig
from tests.support.hub import away_from_home, configured, evicted, replaced

WALL = 1_000_000.0


def story():
    """`api` moves and lands; then `shop` is evicted, and `web` is held behind it."""
    rig = Rig.listed(away_from_home("api", "shop", "web"))
    rig.configuration = configured(max_in_flight=1)
    rig.wait(1)
    [first] = rig.decide()
    rig.wait(100, lambda: (rig.beat(), rig.execute(evicted(first))))
    rig.decide()
    rig.wait(100)
    rig.watch(*replaced(rig.facts, first))
    [second] = rig.decide()
    rig.execute(evicted(second))
    rig.decide()
    return rig.journal


def opening(entries):
    """The entries before the first round that opens a move, and that round."""
    first = next(
        i for i, e in enumerate(entries) if isinstance(e.change, Round) and e.change.opened
    )
    return entries[:first], entries[first]


def folded(entries):
    state = State()
    for entry in entries:
        evolve(state, entry)
    return state


async def store(owner, entries=(), wall=WALL, **more):
    append = owner.prepare(entries)
    await owner.commit(Commit(append, more.pop("bookmark", owner.bookmark), **more), wall)


async def rows(database, table):
    async with database.read() as connection:
        found = await connection.execute(select(table).order_by(*table.primary_key.columns))
    return found.all()


async def links(database, cluster="prod"):
    async with database.read() as connection:
        pages = read_links(connection, cluster, 0, await last_row(connection, cluster))
        return [link async for page in pages for link in page]


async def unpack_runs(database, cluster="prod"):
    """Give each entry a row of its own, as release 0.1.0 did."""
    single = [{"cluster": cluster, **link._asdict()} for link in await links(database, cluster)]
    async with database.write() as connection:
        for table in journal, fact_runs:
            await connection.execute(delete(table).where(table.c.cluster == cluster))
        await connection.execute(insert(journal), single)


async def execute(database, statement):
    async with database.write() as connection:
        await connection.execute(statement)
