"""The store keeps the answers to requests that may be sent again."""

import sqlalchemy as sa
from alembic import op

revision = "pages_forms"
down_revision = "pages_signin"


def upgrade() -> None:
    op.create_table(
        "kept_answers",
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("asked_at", sa.Double(), nullable=False, index=True),
        sa.Column("sealed", sa.Text()),
    )
