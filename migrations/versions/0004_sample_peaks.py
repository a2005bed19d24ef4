"""A minute's sample keeps its highest counts beside its last."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("samples", sa.Column("peak_misplaced", sa.Integer(), nullable=True))
    op.add_column("samples", sa.Column("peak_moving", sa.Integer(), nullable=True))
