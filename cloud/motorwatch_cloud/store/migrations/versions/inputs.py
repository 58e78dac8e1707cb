"""Users set inputs for other makers' devices."""

import sqlalchemy as sa
from alembic import op

revision = "inputs"
down_revision = "causes"


def upgrade() -> None:
    op.create_table(
        "inputs",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("site", sa.Text()),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("trial_ends_at", sa.Double()),
        sa.Column("status", sa.Text()),
        sa.Column("trouble", sa.Text()),
    )
