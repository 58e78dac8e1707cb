"""What the tests of the pipeline read back from a real store."""

from motorwatch_cloud.series.readings import Selection
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks


def new_monitor(motor, memory):
    return Monitor(motor, Networks.shipped(), memory)


def readings_of(database, motor):
    return [record for block in Selection(database, motor).blocks(10_000) for record in block.records()]


def rows_of(database, table):
    with database.read() as db:
        return db.execute(table.select().order_by(*table.primary_key)).all()
