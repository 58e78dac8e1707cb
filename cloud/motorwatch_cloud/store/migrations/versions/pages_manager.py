"""A part of the schema that the pages need."""

revision = "pages_manager"
down_revision = "pages_alert"


def upgrade() -> None:
    pass
