"""A part of the schema that the pages need."""

revision = "pages_trends"
down_revision = "pages_machine"


def upgrade() -> None:
    pass
