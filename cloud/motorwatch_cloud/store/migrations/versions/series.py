"""Measurements are stored by series, in a head and compressed chunks."""

import sqlalchemy as sa
from alembic import op

revision = "series"
down_revision = "points"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MEASUREMENTS = "readings", "waveforms", "latest", "rollups", "rollup_marks"


def upgrade() -> None:
    op.drop_table("sequences")
    db = op.get_bind()
    if any(db.exec_driver_sql(f"SELECT 1 FROM {name} LIMIT 1").first() for name in _MEASUREMENTS):
        _set_aside()
    else:
        for name in _MEASUREMENTS:
            op.drop_table(name)
    _create_tables()


def _set_aside() -> None:
    """The package `upgrade` moves their rows, and then drops these tables."""
    for name in _MEASUREMENTS:
        op.rename_table(name, f"first_{name}")
        if op.get_bind().dialect.name == "postgresql":
            op.execute(f"ALTER INDEX {name}_pkey RENAME TO first_{name}_pkey")
    op.create_table(
        "unfinished_upgrade",
        sa.Column("part", sa.Text(), primary_key=True),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("moved", sa.BigInteger(), nullable=False),
        sa.Column("last_key", sa.Text(), nullable=False),
    )


def _create_tables() -> None:
    op.create_table(
        "sources",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("motor", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("capture", sa.Text(), nullable=False),
        sa.Column("axis", sa.Text(), nullable=False),
        sa.Column("fields", sa.LargeBinary(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("sealed", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("rolled_until", sa.Double(), nullable=False, server_default="0"),
    )
    op.create_index("ix_sources_motor", "sources", ["motor", "capture"])
    op.create_index("ix_sources_node", "sources", ["node", "capture"])
    op.create_table(
        "series",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("source", sa.Integer(), nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("axis", sa.Text()),
        sa.Column("point", sa.Text()),
        sa.Column("understood", sa.Boolean(), nullable=False),
        sa.Column("edited", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_series_source", "series", ["source", "slot"], unique=True)
    op.create_table(
        "tallies",
        sa.Column("source", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("written", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("high_water", sa.LargeBinary(), nullable=False),
        sa.Column("newest", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "head",
        sa.Column("source", sa.Integer(), primary_key=True),
        sa.Column("number", sa.BigInteger(), primary_key=True),
        sa.Column("first", sa.Double(), nullable=False),
        sa.Column("last", sa.Double(), nullable=False),
        sa.Column("slots", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "chunks",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("first", sa.Double(), nullable=False),
        sa.Column("last", sa.Double(), nullable=False),
        sa.Column("least_boot", sa.BigInteger(), nullable=False),
        sa.Column("most_boot", sa.BigInteger(), nullable=False),
        sa.Column("least_seq", sa.BigInteger(), nullable=False),
        sa.Column("most_seq", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Integer(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    op.create_index("ix_chunks_source", "chunks", ["source", "last", "first", "count"])
    op.create_table(
        "rollups",
        sa.Column("series", sa.Integer(), primary_key=True),
        sa.Column("period_s", sa.Integer(), primary_key=True),
        sa.Column("time", sa.BigInteger(), primary_key=True),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("least", sa.Double(), nullable=False),
        sa.Column("most", sa.Double(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "latest",
        sa.Column("motor", sa.Text(), primary_key=True),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("judged_at", sa.Double()),
        sa.Column("not_understood", sa.Integer(), nullable=False),
        sa.Column("channels", sa.Text(), nullable=False),
        sa.Column("indicators", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "waveforms",
        sa.Column("motor", sa.Text(), primary_key=True),
        sa.Column("time", sa.Double(), primary_key=True),
        sa.Column("mark", sa.BigInteger(), primary_key=True),
        sa.Column("boot", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("axis", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("rate_hz", sa.Double(), nullable=False),
        sa.Column("scale", sa.Double(), nullable=False),
        sa.Column("phases", sa.Integer(), nullable=False),
        sa.Column("rpm", sa.Double()),
        sa.Column("sample_count", sa.Integer(), nullable=False),
        sa.Column("samples", sa.LargeBinary(), nullable=False),
    )
    op.create_index("ix_waveforms_mark", "waveforms", ["mark"])
