"""What verdicts have taught, as the manifests and files that `train` and `evaluate` read."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import count, islice
from typing import Any

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.analysis import waveform_files
from motorwatch_cloud.analysis.captures import Capture, Kind
from motorwatch_cloud.analysis.csv_text import csv_lines
from motorwatch_cloud.analysis.verdicts import HEALTHY, Stretch, known_stretches
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import trends
from motorwatch_cloud.series.readings import Selection
from motorwatch_cloud.series.waveforms import load, waveforms
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.times import SAME_MOMENT_S, iso
from motorwatch_core.plant.bearings import Orders
from motorwatch_core.plant.historian import is_imported
from motorwatch_core.plant.motor import Motor
from motorwatch_core.plant.points import DRIVE_END, NON_DRIVE_END
from motorwatch_models.kinematics.running import is_running
from motorwatch_models.kinematics.speed import shaft_speed_hz
from motorwatch_models.kinematics.train import FittedBearing, fitted_bearings

_MOMENTS = 6  # In each stretch, so that a long alert does not outweigh the short ones.
_CAPTURES_AT_A_MOMENT = 2  # A node takes vibration at two rates.
_ROWS = 3_600  # Of readings in each stretch: an hour at 1 Hz, which is what retention keeps of an alert.
# These name no cause, or one that no waveform shows. A bearing may be behind any of them, so a capture with
# such a label would teach that damaged bearings are sound.
_NOT_IN_WAVEFORMS = (
    *("supply_voltage", "overload", "overheating"),
    *("high_vibration", "impacts", "current_unbalance", "anomaly"),
)
_COLUMNS = (
    *("file", "label", "unit_id", "quantity", "unit", "rate_hz", "rpm", "supply_hz"),
    *("bpfo", "bpfi", "bsf", "ftf", "time", "end", "basis", "alert", "point", "axis"),
)
_TIME = waveforms.c.time

File = tuple[str, bytes]


class _Pipe(io.RawIOBase):
    """It holds what was written until it is sent."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, part: Any) -> int:
        self.parts.append(bytes(part))
        return len(part)


def as_zip(database: Database, motor_ids: Iterable[str], channels: Sequence[str]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _files(database, motor_ids, channels):
            archive.writestr(name, content)
            yield b"".join(pipe.parts)
            pipe.parts.clear()
    yield b"".join(pipe.parts)


def _files(database: Database, motor_ids: Iterable[str], channels: Sequence[str]) -> Iterator[File]:
    """No connection is held while a file waits to be sent."""
    recordings: list[Sequence[object]] = [_COLUMNS]
    tables: list[Sequence[object]] = [("file", "unit_id")]
    numbers = count(1)
    for motor_id in motor_ids:
        with database.read() as db:
            motor, stretches = motors.get(db, motor_id), known_stretches(db, motor_id)
            chosen = {
                capture: stretch
                for stretch in stretches[::-1]
                if _shows(stretch, channels)
                for channel in channels
                for capture in _captures(db, motor_id, channel, stretch)
            }
        for capture in sorted(chosen, key=lambda one: one.time):
            with database.read() as db:
                waveform = load(db, capture)
            rpm = _rpm(database, motor, capture)
            if rpm is None or is_running(motor, {"speed": rpm}):
                name = f"recordings/{next(numbers)}_{waveform_files.file_name(motor_id, waveform, 'wav')}"
                row = _row(motor, capture, chosen[capture], rpm) | {"file": name}
                recordings.append([row.get(column) for column in _COLUMNS])
                yield name, waveform_files.as_wav(waveform)
        for table in _tables(database, motor_id, stretches):
            name = f"readings/{next(numbers)}.csv"
            tables.append((name, motor_id))
            yield name, table.encode()
    yield "manifest.csv", csv_lines(recordings).encode("utf-8-sig")
    yield "readings.csv", csv_lines(tables).encode("utf-8-sig")


def _shows(stretch: Stretch, channels: Sequence[str]) -> bool:
    """A verdict speaks only of the sensor that its alert came from, and of those asked for beside it."""
    return stretch.label not in _NOT_IN_WAVEFORMS and (
        not stretch.evidence or stretch.evidence.channel in channels
    )


def _captures(db: sa.Connection, motor: str, channel: str, stretch: Stretch) -> list[Capture]:
    """Return some of each point and axis. A fault counts only where its alert was measured."""
    axis = stretch.axis if stretch.evidence and stretch.evidence.channel == channel else None
    fitting = Kind(channel, stretch.point, axis).among(motor)
    within = fitting.where(_TIME.between(stretch.start, stretch.stop))
    places = db.execute(within.with_only_columns(waveforms.c.point, waveforms.c.axis).distinct()).all()
    return [one for place in sorted(places) for one in _spread(db, motor, Kind(channel, *place), stretch)]


def _spread(db: sa.Connection, motor: str, kind: Kind, stretch: Stretch) -> list[Capture]:
    own = kind.among(motor).where(stretch.stop >= _TIME)
    found: list[Capture] = []
    for moment in np.linspace(stretch.start, stretch.stop, _MOMENTS, endpoint=False).tolist():
        later = own.where(found[-1].time < _TIME if found and found[-1].time >= moment else moment <= _TIME)
        if not (more := db.execute(later.order_by(_TIME).limit(_CAPTURES_AT_A_MOMENT)).all()):
            break
        found += more
    return found


def _rpm(database: Database, motor: Motor, capture: Capture) -> float | None:
    """Return the speed as the monitor finds it: in the capture, in a reading, or from the nameplate."""
    rpm = capture.rpm
    if rpm is None:
        span = capture.time - SAME_MOMENT_S, capture.time + SAME_MOMENT_S
        speeds = trends.of_channels(database, motor.id, *span, 2 * SAME_MOMENT_S).get("speed")
        rpm = min(speeds, key=lambda one: abs(one.time - capture.time)).mean if speeds else None
    shaft_hz = shaft_speed_hz(motor, rpm)
    return None if shaft_hz is None else round(60 * shaft_hz, 6)


def _row(motor: Motor, capture: Capture, stretch: Stretch, rpm: float | None) -> dict[str, object]:
    """A sensor hears other bearings too, so the orders and the speed are of the one that an alert accused."""
    accused = _accused(motor, stretch)
    orders = accused.orders if accused else _orders(motor, capture, stretch)
    # A manifest's orders count as exact. Estimated ones would be looked for, and learned, at the wrong rate.
    return (asdict(orders) if orders and not orders.estimated else {}) | {
        "rpm": round(rpm * accused.shaft.ratio, 6) if rpm and accused else rpm,
        "label": stretch.label,
        "unit_id": motor.id,
        "quantity": capture.channel,
        "unit": capture.unit,
        "rate_hz": capture.rate_hz,
        "supply_hz": motor.supply_hz,
        "time": iso(capture.time),
        "end": capture.point if capture.point in (DRIVE_END, NON_DRIVE_END) else None,
        "point": capture.point,
        "axis": capture.axis,
        "basis": stretch.basis,
        "alert": stretch.alert,
    }


def _accused(motor: Motor, stretch: Stretch) -> FittedBearing | None:
    """There is none if the real cause lay in no bearing."""
    if stretch.label != HEALTHY and not stretch.label.startswith("bearing"):
        return None
    return next((one for one in fitted_bearings(motor) if stretch.component == f"{one.place}_bearing"), None)


def _orders(motor: Motor, capture: Capture, stretch: Stretch) -> Orders | None:
    """Return those of the motor's bearing whose line the evidence expected, or else of the point's."""
    expected = [figure.baseline for figure in stretch.evidence.figures] if stretch.evidence else []
    for orders in filter(None, map(motor.orders, (capture.point, *motor.bearings))):
        lines = orders.bpfo, orders.bpfi, 2 * orders.bsf
        if any(abs(order / line - 1) < 0.002 for order in expected if order for line in lines):
            return orders
    return motor.orders(capture.point)


def _tables(database: Database, motor: str, stretches: Sequence[Stretch]) -> list[str]:
    """Return one for each node and point, with a label in each row."""
    by_node: dict[tuple[str, str], dict[float, dict[str, object]]] = defaultdict(dict)
    for stretch in stretches[::-1]:
        own = Selection(database, motor, stretch.start, stretch.stop).blocks(_ROWS)
        judged = (one for block in own for one in block.records() if not is_imported(one.node))
        for reading in islice(judged, _ROWS):
            by_node[reading.node, reading.point][reading.time] = {**reading.values, "label": stretch.label}
    tables = []
    for rows in by_node.values():
        names = list(dict.fromkeys(name for row in (["label"], *rows.values()) for name in row))
        lines = ([iso(time), *map(rows[time].get, names)] for time in sorted(rows))
        tables.append(csv_lines([["time", *names], *lines]))
    return tables
