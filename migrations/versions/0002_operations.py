"""A move names its operation, and a hold keeps its blocker.

Both may be null, so a rebalancer of the release before can go on writing until it is replaced.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("moves", sa.Column("operation", sa.Text(), nullable=True))
    op.add_column("holds", sa.Column("blocker", sa.Text(), nullable=True))
