"""An index for each filter of the list of alerts."""

from alembic import op

revision = "alert_filters"
down_revision = "models"


def upgrade() -> None:
    for column in ("fault", "severity", "raised_at"):
        op.create_index(f"ix_alerts_{column}", "alerts", [column, "id"])
