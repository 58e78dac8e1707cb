"""A part of the schema that the pages need."""

revision = "pages_machine"
down_revision = "pages_manager"


def upgrade() -> None:
    pass
