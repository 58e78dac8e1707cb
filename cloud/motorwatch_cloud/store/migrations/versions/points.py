"""Nodes sit at points, alerts have a place, and the settings have a revision."""

import json
import secrets

import sqlalchemy as sa
from alembic import op

revision = "points"
down_revision = "first"

_ALERTS_AT_ONCE = 1_000


def upgrade() -> None:
    op.alter_column("nodes", "end", new_column_name="point")
    op.add_column("sites", sa.Column("settings_revision", sa.Text()))
    op.add_column("motors", sa.Column("retired", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE motors SET retired = TRUE WHERE out_of_service LIKE 'Retired by %'")
    settings = op.create_table("settings", sa.Column("revision", sa.Text(), primary_key=True))
    op.execute(settings.insert().values(revision=secrets.token_hex(16)))
    _place_alerts()


def _place_alerts() -> None:
    for name in ("point", "axis", "component"):
        op.add_column("alerts", sa.Column(name, sa.Text()))
    for table in ("alerts", "episodes"):
        op.add_column(table, sa.Column("place", sa.Text(), nullable=False, server_default=""))
    _move_ends_out_of_evidence(op.get_bind())
    op.execute(
        "UPDATE episodes SET place = COALESCE((SELECT place FROM alerts WHERE id = episodes.alert), '')"
    )
    is_open = sa.text("state IN ('active', 'acknowledged', 'shelved')")
    op.drop_index("ix_alerts_open", "alerts")
    op.create_index(
        "ix_alerts_open",
        "alerts",
        ["motor", "fault", "place"],
        unique=True,
        sqlite_where=is_open,
        postgresql_where=is_open,
    )
    op.create_index("ix_alerts_point", "alerts", ["point", "id"])


def _move_ends_out_of_evidence(db: sa.Connection) -> None:
    page = sa.text(f"SELECT id, evidence FROM alerts WHERE id > :after ORDER BY id LIMIT {_ALERTS_AT_ONCE}")
    update = sa.text("UPDATE alerts SET point = :point, place = :place, evidence = :evidence WHERE id = :id")
    after = -1
    while rows := db.execute(page, {"after": after}).all():
        changes = []
        for row in rows:
            evidence = json.loads(row.evidence)
            end = evidence.pop("end", None)
            changes.append({"id": row.id, "point": end, "place": end or "", "evidence": json.dumps(evidence)})
        db.execute(update, changes)
        after = rows[-1].id
