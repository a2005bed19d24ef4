"""Writing entries into the journal's two tables."""

from collections.abc import Sequence

from sqlalchemy.ext.asyncio import AsyncConnection

from roost.store.chain import Link
from roost.store.rows import append
from roost.store.runs import split
from roost.store.tables import fact_runs, journal


class JournalRows:
    """Making them is CPU work; writing them is I/O."""

    def __init__(self, cluster: str, previous_hash: str, links: Sequence[Link]) -> None:
        single, runs = split(previous_hash, links)
        self._single = [(cluster, *link) for link in single]
        self._runs = [(cluster, *run) for run in runs]

    def __bool__(self) -> bool:
        return bool(self._single or self._runs)

    async def write(self, connection: AsyncConnection) -> None:
        await append(connection, journal, self._single)
        await append(connection, fact_runs, self._runs)
