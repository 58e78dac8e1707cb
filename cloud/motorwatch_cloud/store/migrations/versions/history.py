"""A motor may have nothing but imported history, and a baseline that was learned from it."""

import sqlalchemy as sa
from alembic import op

revision = "history"
down_revision = "posts"


def upgrade() -> None:
    op.add_column("latest", sa.Column("imported", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "imported_baselines",
        sa.Column("motor", sa.Text(), primary_key=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
