"""Users set inputs, posts wait for their edges, and a motor may have imported history and its baseline."""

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
    op.create_table(
        "posts",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("input", sa.Text()),
        sa.Column("came", sa.Double(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("outcome", sa.LargeBinary()),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    is_open = sa.text("outcome IS NULL")
    op.create_index("open_posts", "posts", ["site", "id"], sqlite_where=is_open, postgresql_where=is_open)
    op.add_column("latest", sa.Column("imported", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "imported_baselines",
        sa.Column("motor", sa.Text(), primary_key=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
