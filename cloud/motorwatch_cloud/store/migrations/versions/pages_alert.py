"""An alert's history has the end of each shelving, and the verdict of its closing."""

import sqlalchemy as sa
from alembic import op

revision = "pages_alert"
down_revision = "pages_triage"


def upgrade() -> None:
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
