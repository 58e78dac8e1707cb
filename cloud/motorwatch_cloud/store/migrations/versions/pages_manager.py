"""Motors' days hold run hours and coverage. A target has filters, a digest and its last test."""

import re

import sqlalchemy as sa
from alembic import op

revision = "pages_manager"
down_revision = "pages_alert"

_LOOPBACK = re.compile(r"https?://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_TOTALS = ("first_hour", "hours", "running_s", "stopped_s", "estimated_s", "starts", "was_stopped")


def upgrade() -> None:
    op.create_index("ix_alerts_tallied", "alerts", ["motor", "raised_at", "verdict"])
    op.create_index("ix_alerts_closed_at", "alerts", ["closed_at", "motor"])
    _add_motor_days()
    _widen_targets()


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


def _widen_targets() -> None:
    for column in (
        sa.Column("added_from", sa.Text(), nullable=False, server_default=""),
        sa.Column("areas", sa.Text(), nullable=False, server_default="[]"),
        sa.Column("criticalities", sa.Text(), nullable=False, server_default="[]"),
        sa.Column("digest_day", sa.Text()),
        sa.Column("digest_hour", sa.Integer(), nullable=False, server_default="7"),
        sa.Column("digest_timezone", sa.Text()),
        sa.Column("tested_at", sa.Double()),
        sa.Column("test_error", sa.Text()),
    ):
        op.add_column("targets", column)
    op.create_table(
        "digests",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("sent_at", sa.Double()),
        sa.Column("failures", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("error", sa.Text()),
        sa.Column("turn", sa.Text(), nullable=False, server_default=""),
        sa.Column("wait_s", sa.Double(), nullable=False, server_default="0"),
    )
    # It is not known whether an address was chosen or only the default. Nobody chooses a loopback one.
    db = op.get_bind()
    db.execute(sa.text("UPDATE targets SET added_from = pages_url"))
    for name, url in db.execute(sa.text("SELECT name, pages_url FROM targets")).all():
        if _LOOPBACK.fullmatch(url):
            db.execute(sa.text("UPDATE targets SET pages_url = '' WHERE name = :name"), {"name": name})
