"""The metrics of the database's size. A figure that is not known has no series."""

from prometheus_client import Gauge

from roost.store.disk import Disk

_CLUSTER = ["cluster"]

DATABASE = Gauge("roost_database_bytes", "The database's files, and its disk if known.", ["part"])
JOURNALS = Gauge("roost_journals_bytes", "What counts against --journal-size, and that.", ["part"])
JOURNAL = Gauge("roost_journal_bytes", "A cluster's entries and snapshots.", _CLUSTER)
CUT = Gauge("roost_journal_cut", "1 while size keeps less than --retention.", _CLUSTER)
DISK_FULL = Gauge("roost_disk_full", "1 while a full disk stops the cluster.", _CLUSTER)


def show_disk(files: int, disk: Disk | None) -> None:
    DATABASE.labels("files").set(files)
    if disk:
        DATABASE.labels("disk").set(disk.total)
        DATABASE.labels("free").set(disk.free)


def show_limit(used: int, limit: int) -> None:
    JOURNALS.labels("used").set(used)
    JOURNALS.labels("limit").set(limit)


def show_journal(cluster: str, size: int, *, cut: bool) -> None:
    JOURNAL.labels(cluster).set(size)
    CUT.labels(cluster).set(cut)


def forget(cluster: str) -> None:
    for gauge in JOURNAL, CUT, DISK_FULL:
        gauge.remove(cluster)
