"""Motors' days hold run hours and coverage. A target has filters, a digest and its last test."""

import sqlalchemy as sa
from alembic import op

revision = "pages_manager"
down_revision = "pages_alert"

_TOTALS = ("first_hour", "hours", "running_s", "stopped_s", "estimated_s", "starts", "was_stopped")


def upgrade() -> None:
    op.create_index("ix_alerts_tallied", "alerts", ["motor", "raised_at", "verdict"])
    op.create_index("ix_alerts_closed_at", "alerts", ["closed_at", "motor"])
    _add_motor_days()


def _add_motor_days() -> None:
    op.create_table(
        "motor_days",
        sa.Column("day", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("motor", sa.Text(), primary_key=True),
        sa.Column("hours", sa.Integer(), nullable=False),
        sa.Column("changes", sa.Text(), nullable=False),
        *(sa.Column(f"{name}_before", sa.BigInteger(), nullable=False) for name in _TOTALS),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_motor_days_motor", "motor_days", ["motor", "day"])
    db = op.get_bind()
    # The upgrade goes on to note the hours in which these motors were measured.
    if db.scalar(sa.text("SELECT count(*) FROM motors")) and not sa.inspect(db).has_table(
        "unfinished_upgrade"
    ):
        op.create_table(
            "unfinished_upgrade",
            sa.Column("part", sa.Text(), primary_key=True),
            sa.Column("total", sa.BigInteger(), nullable=False),
            sa.Column("moved", sa.BigInteger(), nullable=False),
            sa.Column("last_key", sa.Text(), nullable=False),
        )
