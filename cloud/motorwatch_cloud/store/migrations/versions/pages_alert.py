"""A part of the schema that the pages need."""

revision = "pages_alert"
down_revision = "pages_triage"


def upgrade() -> None:
    pass
