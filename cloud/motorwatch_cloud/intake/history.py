"""Imports a historian's table. All of it is read before any is stored, so a refusal leaves nothing."""

import multiprocessing
import signal
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

import numpy as np

from motorwatch_cloud.intake import tag_series
from motorwatch_cloud.intake.tag_series import TagMap, Target
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import imported, layout
from motorwatch_cloud.series.imported import Fate
from motorwatch_cloud.series.sources import SourceKey
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.units import CONVERTED_DECIMALS, SAME
from motorwatch_core.errors import InputError
from motorwatch_core.plant.series import Meaning, converted
from motorwatch_models.files.history.options import HistoryOptions
from motorwatch_models.files.history.reading import History, read_history
from motorwatch_models.files.history.sorted_values import Records

Stage = Literal["receiving", "reading", "storing"]
Report = Callable[[Stage, float], None]  # It is told the share of a stage that is done.

_APART_BYTES = 4 << 20  # A larger file would take the interpreter from live data for seconds.
_READINGS_AT_ONCE = 2 * layout.CHUNK_READINGS
_PAUSE_S = 0.001  # The intake gets its turn.


@dataclass
class Plan:
    motor: str
    history: History
    targets: dict[int, Target]  # By the number of a tag.


def plan(
    database: Database,
    motor: str,
    path: Path,
    options: HistoryOptions,
    mapped: TagMap,
    now: float,
    report: Report,
) -> Plan:
    """Read a file, which has a folder to itself, and find the series of its tags. Nothing is stored."""
    read = _read_apart if path.stat().st_size > _APART_BYTES else read_history
    history = read(path, options, now, lambda share: report("reading", share))
    path.unlink()
    with database.read() as db:
        stored, named = imported.of_motor(db, motor), {tag.motor for tag in history.tags}
        if len(named) == 1 and not mapped and (other := motors.stored_nameplates(db, named - {motor})):
            raise InputError(f"the table is of motor {next(iter(other))!r}; import it there, or map its tags")
    return Plan(motor, history, tag_series.targets(motor, history.tags, mapped, stored))


def store(database: Database, planned: Plan, replace: bool, report: Report) -> Counter[Fate]:
    """Each step is durable by itself. After an interruption, the same import adds what is lacking."""
    by_source, wanted = defaultdict[SourceKey, dict[int, Target]](dict), dict[SourceKey, dict[str, Meaning]]()
    for number, target in planned.targets.items():
        by_source[target.source][number] = target
        wanted.setdefault(target.source, {})[target.field] = target.meaning
    with database.write() as db:
        motors.ensure(db, [planned.motor])
        admitted = imported.admit(db, planned.motor, wanted)
    history, fates, done = planned.history, Counter[Fate](), 0
    for window in history.values.windows():
        good = history.measured(window)
        for key, targets in by_source.items():
            for readings in _in_columns(good, targets, fates):
                for step in imported.merge(database, admitted[key], readings, replace):
                    fates.update(step)
                    report("storing", done / history.values.count)
                    time.sleep(_PAUSE_S)
        done += len(window)
    return fates


def _in_columns(window: Records, targets: Mapping[int, Target], fates: Counter[Fate]) -> Iterator[Readings]:
    """Of a tag's values at one time, the file's first counts. The others are added to `fates`."""
    numbers = np.array(sorted(targets))
    own = window[np.isin(window["tag"], numbers)]
    times, columns = np.unique(own["time"], return_inverse=True)
    rows, fields = numbers.searchsorted(own["tag"]), [targets[number].field for number in numbers.tolist()]
    for start in range(0, len(times), _READINGS_AT_ONCE):
        part = slice(*columns.searchsorted([start, start + _READINGS_AT_ONCE]))
        values = np.full((len(fields), min(_READINGS_AT_ONCE, len(times) - start)), np.nan)
        cells, given = (
            np.ravel_multi_index((rows[part], columns[part] - start), values.shape),
            own["value"][part],
        )
        filled, firsts = np.unique(cells, return_index=True)
        values.flat[filled] = given[firsts]
        conflicting = int((values.flat[cells] != given).sum())
        fates["conflicting"] += conflicting
        fates["repeated"] += len(cells) - len(filled) - conflicting
        for row, number in zip(values, numbers.tolist(), strict=True):
            if (by := targets[number].conversion) != SAME:
                row[:] = converted(row, by).round(CONVERTED_DECIMALS)
        yield Readings.unnumbered("", "", fields, times[start : start + _READINGS_AT_ONCE], values)


def _read_apart(path: Path, options: HistoryOptions, now: float, report: Callable[[float], None]) -> History:
    spawn = multiprocessing.get_context("spawn")
    line, far_end = spawn.Pipe(duplex=False)
    process = spawn.Process(target=_read_there, args=[far_end, path, options, now], daemon=True)
    with far_end:
        process.start()
    try:
        while isinstance(news := line.recv(), float):
            report(news)
    except EOFError:
        raise InputError("the process that read the file was ended; split the file") from None
    finally:
        process.kill()
        process.join()
        line.close()
    if isinstance(news, History):
        return news
    raise news


def _read_there(line: Connection, path: Path, options: HistoryOptions, now: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, whose end closes the line.
    with suppress(BrokenPipeError):
        try:
            line.send(read_history(path, options, now, line.send))
        except Exception as error:
            line.send(error)
