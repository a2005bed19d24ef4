"""A move names its operation and its way, a hold keeps its blocker, and a node shows its mark.
Operations on whole nodes get a table.

All new columns may be null, so a rebalancer of the release before can go on writing until it is
replaced.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("moves", sa.Column("operation", sa.Text(), nullable=True))
    op.add_column("holds", sa.Column("blocker", sa.Text(), nullable=True))
    op.add_column("moves", sa.Column("surge", sa.Boolean(), nullable=True))
    op.add_column("moves", sa.Column("released_at", sa.Double(), nullable=True))
    op.add_column("moves", sa.Column("downtime", sa.Text(), nullable=True))
    op.add_column("holds", sa.Column("downtime", sa.Boolean(), nullable=True))
    op.add_column("holds", sa.Column("surge", sa.Boolean(), nullable=True))
    op.add_column("nodes", sa.Column("mark", sa.Text(), nullable=True))
    op.create_index("moves_by_operation", "moves", ["cluster", "operation"])
    op.create_table(
        "operations",
        sa.Column("cluster", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("goal", sa.Text(), nullable=False),
        sa.Column("nodes", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("planned_moves", sa.Integer(), nullable=False),
        sa.Column("opened_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("round_seq", sa.BigInteger(), nullable=False),
        sa.Column("changed_seq", sa.BigInteger(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("operation", sa.Text(), nullable=False),
    )
    op.create_index("operations_by_time", "operations", ["cluster", "opened_at"])
    op.create_index("operations_by_end", "operations", ["cluster", "ended_at"])
