"""The people whom the OpenID provider has let in."""

import sqlalchemy as sa
from alembic import op

revision = "pages_signin"
down_revision = "pages_captures"


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("email", sa.Text),
        sa.Column("rules", sa.Text, nullable=False),
        sa.Column("signed_in_at", sa.Double, nullable=False),
    )
