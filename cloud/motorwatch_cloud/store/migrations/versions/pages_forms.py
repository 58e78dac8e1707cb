"""A part of the schema that the pages need."""

revision = "pages_forms"
down_revision = "pages_signin"


def upgrade() -> None:
    pass
