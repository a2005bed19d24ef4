"""A move names its operation and its way, and a hold keeps its blocker.

All may be null, so a rebalancer of the release before can go on writing until it is replaced.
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
