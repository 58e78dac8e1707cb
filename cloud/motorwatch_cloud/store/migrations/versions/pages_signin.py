"""A part of the schema that the pages need."""

revision = "pages_signin"
down_revision = "pages_captures"


def upgrade() -> None:
    pass
