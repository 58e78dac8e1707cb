"""Alerts can be searched, and found by when they were last news and by their date to act by.

The upgrade writes the texts to search afterwards, in the present wording.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "pages_triage"
down_revision = "inputs"

_NEWS = "('raised', 'escalated', 'worsened', 'renamed', 'continued', 'unshelved', 'in_service')"
_LAST_NEWS = f"SELECT max(time) FROM alert_events WHERE alert = alerts.id AND kind IN {_NEWS}"
_OPEN = "SELECT id, evidence FROM alerts WHERE state IN ('active', 'acknowledged', 'shelved')"
_COUNTED = [
    "state",
    "severity",
    "motor",
    "fault",
    "news_at",
    "raised_at",
    "assignee",
    "point",
    "subject_kind",
]


def upgrade() -> None:
    op.add_column("alerts", sa.Column("news_at", sa.Double(), nullable=False, server_default="0"))
    op.add_column("alerts", sa.Column("act_by", sa.Double()))
    op.add_column("alerts", sa.Column("search_text", sa.Text(), nullable=False, server_default=""))
    op.execute(f"UPDATE alerts SET news_at = COALESCE(({_LAST_NEWS}), raised_at)")
    db = op.get_bind()
    for id, evidence in db.execute(sa.text(_OPEN)).all():
        if act_by := (json.loads(evidence).get("trend") or {}).get("act_by"):
            db.execute(sa.text("UPDATE alerts SET act_by = :at WHERE id = :id"), {"at": act_by, "id": id})
    op.create_index("ix_alerts_filtered", "alerts", ["id", *_COUNTED, "search_text"])
    op.create_index("ix_alerts_counted", "alerts", _COUNTED)
    op.create_table(
        "alert_remarks",
        sa.Column("alert", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("search_text", sa.Text(), nullable=False),
    )
