"""What Postgres writes for journal entries, however they are stored."""

from typing import NamedTuple

from benchmarks.measure import Figures

_NOT_JOURNAL = (
    *("alembic_version", "clusters", "snapshots", "nodes", "placements", "holds", "moves"),
    *("operations", "proposals", "orders", "samples", "outbox", "requests", "set_aside"),
)
"""Any other table counts as the journal's, so a new one cannot go uncounted."""

WRITTEN = f"""SELECT (SELECT coalesce(sum(head_seq), 0) FROM clusters),
    sum(pg_total_relation_size(relid)) FILTER (WHERE relname NOT IN {_NOT_JOURNAL}),
    sum(pg_total_relation_size(relid)), pg_current_wal_lsn() - '0/0'
    FROM pg_stat_user_tables"""


class Written(NamedTuple):
    """Bytes are those of the files, with indexes, TOAST and unused room."""

    entries: int
    journal: int
    database: int
    wal: int

    def since(self, before: "Written") -> "Written":
        return Written(*(now - then for now, then in zip(self, before, strict=True)))

    def an_entry(self) -> Figures:
        return {
            "entries": self.entries,
            "journal_bytes": self.journal / self.entries,
            "database_bytes": self.database / self.entries,
            "wal_bytes": self.wal / self.entries,
        }
