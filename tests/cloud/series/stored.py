"""Writes records into a store, and reads back what it holds."""

import sqlalchemy as sa

from motorwatch_cloud.series import sealing
from motorwatch_cloud.series.readings import Selection
from motorwatch_core.data.columns import in_columns
from motorwatch_core.protocol.batch import Batch, NodeReport

DAY = 86_400
START = 20_000 * DAY


def report(*records, motor="m", point="drive_end", **more):
    made = NodeReport(records[0].node, motor, point, in_columns(records), **more)
    made.place(motor, point)
    return made


def commit(sink, *records, **more):
    sink.commit(Batch([report(*records, **more)]))


def seal(database, now=0.0):
    for _ in sealing.seal_all(database, now):
        pass


def read_back(database, motor="m", count=1000, **filters):
    return [one for block in Selection(database, motor, **filters).blocks(count) for one in block.records()]


def rows_in(database, table):
    with database.read() as db:
        return db.scalar(sa.select(sa.func.count()).select_from(table))
