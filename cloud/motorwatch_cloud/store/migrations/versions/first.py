"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "first"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "alert_events",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("alert", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_alert_events_alert", "alert_events", ["alert"])
    op.create_table(
        "alerts",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("fault", sa.Text(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Double()),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("raised_at", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.Column("measured_at_close", sa.Double()),
        sa.Column("shelved_until", sa.Double()),
        sa.Column("closed_at", sa.Double()),
        sa.Column("verdict", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.Column("assignee", sa.Text()),
        sa.Column("work_order", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_alerts_fault", "alerts", ["fault", "id"])
    op.create_index("ix_alerts_motor", "alerts", ["motor", "id"])
    op.create_index(
        "ix_alerts_open",
        "alerts",
        ["motor", "fault"],
        unique=True,
        sqlite_where=sa.text("state IN ('active', 'acknowledged', 'shelved')"),
        postgresql_where=sa.text("state IN ('active', 'acknowledged', 'shelved')"),
    )
    op.create_index("ix_alerts_raised_at", "alerts", ["raised_at", "id"])
    op.create_index("ix_alerts_severity", "alerts", ["severity", "id"])
    op.create_index("ix_alerts_state", "alerts", ["state", "id"])
    op.create_table(
        "assignments",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("motor", sa.Text()),
        sa.Column("assigned_at", sa.Double(), nullable=False),
        sa.Column("assigned_by", sa.Text(), nullable=False),
        sa.Column("rolled_back_at", sa.Double()),
        sa.Column("rolled_back_by", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "commands",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "credentials",
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("node"),
    )
    op.create_table(
        "episodes",
        sa.Column("episode", sa.Text(), nullable=False),
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("alert", sa.BigInteger(), nullable=False),
        sa.Column("fault", sa.Text(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.PrimaryKeyConstraint("episode", "motor"),
    )
    op.create_index("ix_episodes_alert", "episodes", ["alert"])
    op.create_table(
        "journal",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "latest",
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("channels", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("motor"),
    )
    op.create_table(
        "memories",
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("memory", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("motor"),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("card", sa.Text(), nullable=False),
        sa.Column("uploaded_at", sa.Double(), nullable=False),
        sa.Column("uploaded_by", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text()),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "motor_sites",
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("motor"),
    )
    op.create_table(
        "motors",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("nameplate", sa.Text(), server_default="{}", nullable=False),
        sa.Column("baseline_generation", sa.Integer(), server_default="0", nullable=False),
        sa.Column("condition", sa.Text()),
        sa.Column("out_of_service", sa.Text()),
        sa.Column("relearned_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "nodes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("end", sa.Text(), nullable=False),
        sa.Column("status", sa.Text()),
        sa.Column("last_seen", sa.Double()),
        sa.Column("gone_at", sa.Double()),
        sa.Column("interval_s", sa.Double(), server_default="0", nullable=False),
        sa.Column("live_since", sa.Double()),
        sa.Column("live_reports", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("offline_since", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_nodes_motor", "nodes", ["motor"])
    op.create_table(
        "notifications",
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("target", "event"),
    )
    op.create_table(
        "readings",
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("boot", sa.BigInteger(), nullable=False),
        sa.Column("channels", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("motor", "time", "seq", "digest"),
        postgresql_partition_by="RANGE (time)",
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rejections",
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.Double(), nullable=False),
        sa.Column("samples", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("reason", "node"),
    )
    op.create_table(
        "rollup_marks",
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("motor"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rollups",
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("period_s", sa.Integer(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("channels", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("motor", "period_s", "time"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sequences",
        sa.Column("block", sa.Text(), nullable=False),
        sa.Column("bits", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("block"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sessions",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("caller", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("hash"),
    )
    op.create_table(
        "sites",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("last_seen", sa.Double(), nullable=False),
        sa.Column("offline_since", sa.Double()),
        sa.Column("status", sa.Text()),
        sa.Column("listening_since", sa.Double()),
        sa.Column("delivered_until", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "targets",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text()),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("pages_url", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), server_default="0", nullable=False),
        sa.Column("paced_until", sa.Double(), server_default="0", nullable=False),
        sa.Column("failures", sa.Integer(), server_default="0", nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("sent_at", sa.Double()),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("site", sa.Text()),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("hash"),
    )
    op.create_table(
        "waveforms",
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("boot", sa.BigInteger(), nullable=False),
        sa.Column("end", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("rate_hz", sa.Double(), nullable=False),
        sa.Column("scale", sa.Double(), nullable=False),
        sa.Column("phases", sa.Integer(), nullable=False),
        sa.Column("rpm", sa.Double()),
        sa.Column("samples", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("motor", "time", "seq", "digest"),
    )
