"""What the commands that read the journal share."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from roost.audit.times import Span, parse_span, parse_time
from roost.cli.db import DatabaseOptions
from roost.cli.options import Until, option, plain_name
from roost.domain.errors import InputError

if TYPE_CHECKING:
    from roost.explain.picture import Picture
    from roost.store.database import Database

LATEST = "now"


@dataclass(frozen=True)
class Period:
    since: Annotated[
        str | None, option("--since", "From then: RFC 3339, a date, or an age like 2h.")
    ] = None
    until: Until = None

    def span(self) -> Span:
        return parse_span(self.since, self.until, time.time(), "--")


async def one_cluster(database: "Database", cluster: str | None) -> str:
    """The cluster that was named, or else the only one."""
    from roost.store.queries import cluster_names

    names = await cluster_names(database, cluster)
    if not names:
        raise InputError(f"the database {database.address} has no journal yet; start `roost run`")
    if len(names) > 1:
        raise InputError(f"choose a --cluster: the database holds {', '.join(names[:20])}")
    return names[0]


def recorded_picture(
    where: DatabaseOptions, cluster: str | None, at: str = LATEST
) -> tuple[str, "Picture"]:
    """The cluster's name, and the cluster at the time `--at` with the policy of then."""
    from roost.audit.pictures import latest_picture, picture_at

    wall = time.time()
    when = None if at.strip().lower() == LATEST else parse_time("--at", at, wall)

    async def load(database: "Database") -> tuple[str, "Picture"]:
        name = await one_cluster(database, plain_name(cluster))
        if when is None:
            return name, await latest_picture(database, name, wall)
        return name, await picture_at(database, name, when, wall)

    return where.run(load)
