"""A part of the schema that the pages need."""

revision = "pages_captures"
down_revision = "pages_trends"


def upgrade() -> None:
    pass
