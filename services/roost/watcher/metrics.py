"""The watcher's metrics. `kind` is always one of the fixed kinds of fact."""

from prometheus_client import Counter, Gauge

PUBLISHED = Counter("roost_watcher_events", "Events put on the bus.")
UNCHANGED = Counter("roost_watcher_unchanged", "Changes that altered no fact.", ["kind"])
LISTS = Counter("roost_watcher_lists", "Lists that were completed.", ["kind"])
FAILURES = Counter("roost_watcher_failures", "Failed lists, watches and samples.", ["kind"])
OBJECTS = Gauge("roost_watcher_objects", "Objects that are known.", ["kind"])
HEALTHY = Gauge("roost_watcher_healthy", "1 while a kind is up to date.", ["kind"])
BACKLOG = Gauge("roost_watcher_backlog", "Events that wait for the bus.")
GATES_LIFTED = Counter("roost_watcher_gates_lifted", "Overdue steering gates that were lifted.")
TAKEN_BACK = Counter("roost_watcher_releases_undone", "Overdue releases that were undone.")
