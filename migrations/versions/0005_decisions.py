"""Proposals and ordered moves get a table each. Moves and operations say who decided them."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("moves", sa.Column("decided_by", sa.Text(), nullable=True))
    op.add_column("operations", sa.Column("decided_by", sa.Text(), nullable=True))
    op.create_table(
        "proposals",
        sa.Column("cluster", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("namespace", sa.Text(), nullable=True),
        sa.Column("names", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("place", sa.BigInteger(), nullable=False),
        sa.Column("proposed_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("approved_by", sa.Text(), nullable=True),
        sa.Column("approved_at", sa.Double(), nullable=True),
        sa.Column("approval_reason", sa.Text(), nullable=True),
        sa.Column("vetoed_by", sa.Text(), nullable=True),
        sa.Column("vetoed_at", sa.Double(), nullable=True),
        sa.Column("veto_reason", sa.Text(), nullable=True),
        sa.Column("vetoed_until", sa.Double(), nullable=True),
        sa.Column("lifted_by", sa.Text(), nullable=True),
        sa.Column("round_seq", sa.BigInteger(), nullable=False),
        sa.Column("changed_seq", sa.BigInteger(), nullable=False),
        sa.Column("proposal", sa.Text(), nullable=False),
    )
    op.create_index("proposals_by_end", "proposals", ["cluster", "ended_at"])
    op.create_index("proposals_by_veto", "proposals", ["cluster", "vetoed_until"])
    op.create_table(
        "orders",
        sa.Column("cluster", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("pod_uid", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("ordered_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("round_seq", sa.BigInteger(), nullable=False),
        sa.Column("changed_seq", sa.BigInteger(), nullable=False),
        sa.Column("order", sa.Text(), nullable=False),
    )
