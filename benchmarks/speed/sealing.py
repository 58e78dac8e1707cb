"""What it costs to compress readings later. A run of the rates is over before any is due."""

import json
import time
from contextlib import ExitStack, closing

import numpy as np
from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.fleet import START, name, values
from benchmarks.speed.ours import new_database

from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.series.recording import LONGEST_WAIT_S
from motorwatch_cloud.series.sealing import SEAL_READINGS, seal
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.columns import Readings
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.protocol.batch import Batch, NodeReport

_MOTORS = 50


def sealing(bench: Bench, database: str) -> Figures:
    """A server that keeps up commits one reading of a motor at a time, and one at its limit several."""
    bench.clear()
    return {f"{size} to a commit": _cost(bench, database, size) for size in (1, 5)}


def _cost(bench: Bench, database: str, size: int) -> Figure:
    loop = [json.loads(b"{%b}" % one) for one in values(0, None)]
    table, seqs = np.array([list(one.values()) for one in loop]).T, np.arange(bench.scaled(SEAL_READINGS))
    columns = tuple(loop[0]), START + seqs.astype(float), table[:, seqs % len(loop)], seqs * 0, seqs
    sent = [Readings(name(node), DRIVE_END, *columns) for node in range(_MOTORS)]
    with ExitStack() as stack:
        store = stack.enter_context(closing(Database(new_database(stack, database))))
        for at in range(0, len(seqs), size):
            reports = [NodeReport(one.node, one.node, DRIVE_END, [one[at : at + size]]) for one in sent]
            StoreSink(store).commit(Batch(reports))
        started = time.perf_counter()
        transactions = len(list(seal(store, time.time() + LONGEST_WAIT_S)))
        seconds, count = time.perf_counter() - started, len(seqs) * _MOTORS
    assert transactions, "nothing was sealed"
    return Figure(seconds / count * 1e6, "µs", f"for each of {count:,}, in {transactions} transactions")
