"""The user's own models, and the motors that they judge."""

import sqlalchemy as sa
from alembic import op

revision = "models"
down_revision = "workflow"


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("card", sa.Text(), nullable=False),
        sa.Column("uploaded_at", sa.Double(), nullable=False),
        sa.Column("uploaded_by", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text()),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "assignments",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("motor", sa.Text()),
        sa.Column("assigned_at", sa.Double(), nullable=False),
        sa.Column("assigned_by", sa.Text(), nullable=False),
        sa.Column("rolled_back_at", sa.Double()),
        sa.Column("rolled_back_by", sa.Text()),
    )
