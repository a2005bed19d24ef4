"""A request can say more than its action: which proposal, which pod, which pause."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("requests", sa.Column("details", sa.Text(), nullable=True))
