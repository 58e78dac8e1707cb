"""What the monitors have seen since their memories were last saved."""

import sqlalchemy as sa

from motorwatch_cloud.store.bulk import upsert_tuples
from motorwatch_cloud.store.database import Serial, metadata
from motorwatch_core.protocol.batch import JournalEntry

journal = sa.Table(
    "journal",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

_FORGET = journal.delete().where(journal.c.number < sa.bindparam("first"))


def record(db: sa.Connection, entry: JournalEntry | None) -> None:
    if entry:
        upsert_tuples(db, journal, [(entry.number, entry.body)])
    if entry and entry.first_needed:
        db.execute(_FORGET, {"first": entry.first_needed})


def entries(db: sa.Connection) -> dict[int, bytes]:
    return dict(db.execute(journal.select().order_by(journal.c.number)).all())
