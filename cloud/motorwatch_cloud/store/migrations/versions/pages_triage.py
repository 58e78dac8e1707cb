"""A part of the schema that the pages need."""

revision = "pages_triage"
down_revision = "inputs"


def upgrade() -> None:
    pass
