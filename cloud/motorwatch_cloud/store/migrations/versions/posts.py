"""Posts wait in the store for their edges."""

import sqlalchemy as sa
from alembic import op

revision = "posts"
down_revision = "inputs"


def upgrade() -> None:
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
