"""The schema. `at` columns hold the API server's clock; `*_wall` columns hold the hub's."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

# SQLite numbers rows by itself only in a column declared INTEGER.
_Serial = BigInteger().with_variant(Integer, "sqlite")

clusters = Table(
    "clusters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("uid", Text),
    Column("retired", Boolean, nullable=False, default=False),
    # Raised by each rebalancer that takes the cluster, which fences the one before.
    Column("owner_epoch", BigInteger, nullable=False, default=0),
    Column("bus_epoch", Text),
    Column("bus_offset", BigInteger),
    # JSON: what the rebalancer must remember with the position, such as message numbers.
    Column("progress", Text),
    Column("last_request", BigInteger, nullable=False, default=0),
    # The last journal entry. Without it a cut-off tail would look whole.
    Column("head_seq", BigInteger, nullable=False, default=0),
    Column("head_hash", Text, nullable=False),
    Column("head_at", Double, nullable=False, default=0),
    # Entries up to here were pruned. Unless it is 0, a snapshot with this seq stands for them.
    Column("base_seq", BigInteger, nullable=False, default=0),
    # JSON of `roost.store.reports.Status`, as its owner saw it at `status_wall`.
    Column("status", Text),
    Column("status_wall", Double),
    Column("heard_wall", Double),
)

# Every entry that is not in `fact_runs`.
journal = Table(
    "journal",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("type", Text, nullable=False),
    Column("entry", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

# The columns of `roost.store.runs.Run`.
fact_runs = Table(
    "fact_runs",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("previous", LargeBinary, nullable=False),
    Column("checks", LargeBinary, nullable=False),
    Column("entries", LargeBinary, nullable=False),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    # The hash of entry `seq`, from which the chain goes on.
    Column("hash", Text, nullable=False),
    # `roost.journal.snapshot.dump_state`, in gzip, whose checksum shows up damage.
    Column("state", LargeBinary, nullable=False),
)

# What the entries after a snapshot take on disk, as far as they have been weighed.
weights = Table(
    "weights",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("after_seq", BigInteger, primary_key=True, autoincrement=False),
    Column("last_seq", BigInteger, nullable=False),
    Column("bytes", BigInteger, nullable=False),
)

nodes = Table(
    "nodes",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("zone", Text),
    Column("ready", Boolean, nullable=False),
    Column("cordoned", Boolean, nullable=False),
    Column("labels", Text, nullable=False),
    # Null unless roost has marked it: draining, making-room or emptied.
    Column("mark", Text),
)

placements = Table(
    "placements",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("uid", Text, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("pod", Text, nullable=False),
    Column("node", Text),
    Column("phase", Text, nullable=False),
    Column("ready", Boolean, nullable=False),
)

moves = Table(
    "moves",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("pod", Text, nullable=False),
    Column("pod_uid", Text, nullable=False),
    Column("workload", Text, nullable=False),
    Column("strategy", Text, nullable=False),
    Column("from_node", Text),
    Column("to_node", Text),
    Column("state", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("landed_node", Text),
    Column("replacement", Text),
    Column("opened_at", Double, nullable=False),
    Column("evicted_at", Double),
    Column("ended_at", Double),
    # The entries that opened it, that hold its last outcome, and that last changed its state.
    Column("round_seq", BigInteger, nullable=False),
    Column("outcome_seq", BigInteger),
    Column("changed_seq", BigInteger, nullable=False),
    # JSON of `roost.domain.moves.Move`.
    Column("move", Text, nullable=False),
    # The operation on whole nodes that it is a part of, or else its own. Null from release 0.1.0.
    Column("operation", Text),
    # Null unless the replacement starts first.
    Column("surge", Boolean),
    Column("released_at", Double),
    # Null unless it leaves no Ready replica: how to avoid that.
    Column("downtime", Text),
    # Null unless a person approved or ordered it.
    Column("decided_by", Text),
    Index("moves_by_time", "cluster", "opened_at"),
    Index("moves_by_change", "cluster", "changed_seq"),
    Index("moves_by_state", "state"),
    Index("moves_by_operation", "cluster", "operation"),
)

# Only those on whole nodes. Any other operation is one move, and has that move's row.
operations = Table(
    "operations",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("strategy", Text, nullable=False),
    Column("purpose", Text, nullable=False),
    Column("goal", Text, nullable=False),
    # JSON: their names.
    Column("nodes", Text, nullable=False),
    Column("state", Text, nullable=False),
    # Why it waits, or was given up.
    Column("detail", Text, nullable=False),
    Column("planned_moves", Integer, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("ended_at", Double),
    # The entries that started it, and that hold its last step.
    Column("round_seq", BigInteger, nullable=False),
    Column("changed_seq", BigInteger, nullable=False),
    # Null unless it answers a drain's order: what is in the way.
    Column("refusal", Text),
    # JSON of `roost.domain.operations.Operation`.
    Column("operation", Text, nullable=False),
    # Null unless a person approved it.
    Column("decided_by", Text),
    Index("operations_by_time", "cluster", "opened_at"),
    Index("operations_by_end", "cluster", "ended_at"),
)

proposals = Table(
    "proposals",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("subject", Text, nullable=False),
    # Of a single move. Null for a proposal on whole nodes.
    Column("namespace", Text),
    # What a search looks in: its strategy, goal, pods and nodes.
    Column("names", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("place", BigInteger, nullable=False),
    Column("proposed_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("approved_by", Text),
    Column("approved_at", Double),
    Column("approval_reason", Text),
    Column("vetoed_by", Text),
    Column("vetoed_at", Double),
    Column("veto_reason", Text),
    Column("vetoed_until", Double),
    Column("lifted_by", Text),
    Column("round_seq", BigInteger, nullable=False),
    Column("changed_seq", BigInteger, nullable=False),
    # JSON of `roost.domain.proposals.Proposal`.
    Column("proposal", Text, nullable=False),
    Index("proposals_by_end", "cluster", "ended_at"),
    Index("proposals_by_veto", "cluster", "vetoed_until"),
)

# Of `roost move`. One that has started has a row in `moves` too, with the same id.
orders = Table(
    "orders",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("pod_uid", Text, nullable=False),
    Column("state", Text, nullable=False),
    # JSON of `roost.domain.blockers.Blocker`.
    Column("refusal", Text),
    Column("ordered_at", Double, nullable=False),
    Column("ended_at", Double),
    # The entry that brought it, and the last that changed it.
    Column("round_seq", BigInteger, nullable=False),
    Column("changed_seq", BigInteger, nullable=False),
    # JSON of `roost.domain.orders.MoveOrder`.
    Column("order", Text, nullable=False),
)

holds = Table(
    "holds",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("uid", Text, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("pod", Text, nullable=False),
    Column("node", Text),
    Column("workload", Text, nullable=False),
    Column("strategy", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("to_node", Text),
    # JSON of `roost.domain.blockers.Blocker`.
    Column("blocker", Text),
    Column("downtime", Boolean),
    Column("surge", Boolean),
)

# One row for each minute in which the counts changed. They hold until the next row.
samples = Table(
    "samples",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("at", BigInteger, primary_key=True, autoincrement=False),
    Column("misplaced", Integer, nullable=False),
    Column("moving", Integer, nullable=False),
    # The highest in that minute. Null from release 0.1.0.
    Column("peak_misplaced", Integer),
    Column("peak_moving", Integer),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("cluster", Text, nullable=False),
    # Null for a command to the cluster; otherwise who is to be notified.
    Column("receiver", Text),
    Column("body", Text, nullable=False),
    Column("created_wall", Double, nullable=False),
    Column("due_wall", Double, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Index("outbox_by_receiver", "receiver", "cluster"),
    sqlite_autoincrement=True,
)

requests = Table(
    "requests",
    metadata,
    Column("id", _Serial, primary_key=True),
    # Null for the whole fleet.
    Column("cluster", Text),
    Column("action", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("created_wall", Double, nullable=False),
    # JSON, in a form that the action settles. Null if it needs none.
    Column("details", Text),
    sqlite_autoincrement=True,
)

# Messages that could not be decoded. Their content could hold anything, so it is not kept.
set_aside = Table(
    "set_aside",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("cluster", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("error", Text, nullable=False),
    Column("created_wall", Double, nullable=False),
    sqlite_autoincrement=True,
)
