"""The captures of one kind are found without reading those of the others."""

from alembic import op

revision = "pages_captures"
down_revision = "pages_trends"


def upgrade() -> None:
    columns = ["motor", "point", "time", "channel", "axis", "rate_hz", "phases"]
    op.create_index("ix_waveforms_kind", "waveforms", columns)
