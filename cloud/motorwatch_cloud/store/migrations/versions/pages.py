"""The store gains searches of alerts, run hours, targets' filters and digests, people, and kept answers.

The upgrade afterwards writes the alerts' texts to search, in the present wording, and the motors' coverage.
"""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "pages"
down_revision = "inputs"

_NEWS = "('raised', 'escalated', 'worsened', 'renamed', 'continued', 'unshelved', 'in_service')"
_LAST_NEWS = f"SELECT max(time) FROM alert_events WHERE alert = alerts.id AND kind IN {_NEWS}"
_OPEN = "SELECT id, evidence FROM alerts WHERE state IN ('active', 'acknowledged', 'shelved')"
_COUNTED = "state severity motor fault news_at raised_at assignee point subject_kind"
_LOOPBACK = re.compile(r"https?://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_TOTALS = ("first_hour", "hours", "running_s", "stopped_s", "estimated_s", "starts", "was_stopped")


def upgrade() -> None:
    _widen_alerts()
    _widen_events()
    _add_motor_days()
    _widen_targets()
    columns = ["motor", "point", "time", "channel", "axis", "rate_hz", "phases"]
    op.create_index("ix_waveforms_kind", "waveforms", columns)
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
    op.create_table(
        "kept_answers",
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("asked_at", sa.Double(), nullable=False, index=True),
        sa.Column("sealed", sa.Text()),
    )


def _widen_alerts() -> None:
    op.add_column("alerts", sa.Column("news_at", sa.Double(), nullable=False, server_default="0"))
    op.add_column("alerts", sa.Column("act_by", sa.Double()))
    op.add_column("alerts", sa.Column("search_text", sa.Text(), nullable=False, server_default=""))
    op.execute(f"UPDATE alerts SET news_at = COALESCE(({_LAST_NEWS}), raised_at)")
    db = op.get_bind()
    for id, evidence in db.execute(sa.text(_OPEN)).all():
        if act_by := (json.loads(evidence).get("trend") or {}).get("act_by"):
            db.execute(sa.text("UPDATE alerts SET act_by = :at WHERE id = :id"), {"at": act_by, "id": id})
    op.create_index("ix_alerts_filtered", "alerts", ["id", *_COUNTED.split(), "search_text"])
    op.create_index("ix_alerts_counted", "alerts", _COUNTED.split())
    op.create_table(
        "alert_remarks",
        sa.Column("alert", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("search_text", sa.Text(), nullable=False),
    )
    op.create_index("ix_alerts_tallied", "alerts", ["motor", "raised_at", "verdict"])
    op.create_index("ix_alerts_closed_at", "alerts", ["closed_at", "motor"])


def _widen_events() -> None:
    op.add_column("alert_events", sa.Column("shelved_until", sa.Double()))
    op.add_column("alert_events", sa.Column("verdict", sa.Text()))
    # The alerts know their verdict, but of their shelvings only one that still holds.
    op.execute(
        "UPDATE alert_events SET verdict = (SELECT verdict FROM alerts WHERE alerts.id = alert_events.alert) "
        "WHERE kind = 'closed'"
    )
    op.execute(
        "UPDATE alert_events SET shelved_until = "
        "(SELECT shelved_until FROM alerts WHERE alerts.id = alert_events.alert) "
        "WHERE id IN (SELECT max(id) FROM alert_events WHERE kind = 'shelved' GROUP BY alert)"
    )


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
