"""Finds a motor's levels while a fault lasted, and once it had been mended."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.analysis import alert_series, history
from motorwatch_cloud.analysis.history import Trends
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import latest, meanings, trends, worst
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.series.rollups import FINE_S
from motorwatch_cloud.store.database import ConflictError, StoredRow
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.kinematics.running import witnesses_among

_SETTLED_S = 7 * DAY_S  # After a repair, this is time for the grease to spread.
_RENEWED_S = 600  # An alert takes new evidence at least this often, for as long as its fault shows.
_SURVEY_POINTS = 160  # Over a week, these are an hour apart, so the rollups serve.
_LAST_SPAN_S = 6 * HOUR_S  # So much of the end of a run is read in detail.
_DETAIL_POINTS = 1000
_FALL = 2  # With nothing measured after an alert, a fall by this factor within it shows the repair.
_MOST_TRIES = 20  # At a run that turns out to be a knock on a standing motor.


class RunningHour(NamedTuple):
    time: float | None  # It is None if the motor did not run.
    channels: dict[str, float]  # These are medians.


class Comparison(NamedTuple):
    before: RunningHour
    after: RunningHour
    mended_from: float
    units: dict[str, str]


@dataclass
class _Record:
    """This reads a motor's channels, nearest to the place of an alert."""

    db: sa.Connection
    motor: Nameplate
    id: str
    series: Sequence[Series]
    named: Mapping[Series, str]  # These fields also show under their own names, wherever they are measured.
    usual: Mapping[str, float] = field(default_factory=dict)  # These are the levels in service.

    @property
    def witnesses(self) -> list[Series]:
        """These show whether it ran."""
        names = witnesses_among({one.meaning.channel for one in self.series})
        return [one for one in self.series if one.meaning.channel in names]

    def read(self, start: float, end: float, points: int, series: Sequence[Series] = ()) -> Trends:
        if start > end:
            return {}
        points = max(1, min(points, math.ceil((end - start) / FINE_S)))
        chosen = series or list({*self.series, *self.named})
        return trends.summarise(self.db, self.id, start, end, points, chosen).by_channel(
            not series, self.series
        )

    def survey(self, start: float, end: float) -> list[float]:
        """Return the starts of a span's coarse steps in which the motor ran at all."""
        found = self.read(start, end, _SURVEY_POINTS, self.witnesses)
        ran = history.running(found, self.motor, self.usual, "max")
        return sorted({point.time for own in ran.values() for point in own})

    def last_hour(self, start: float, end: float) -> RunningHour:
        """Return each channel's last running hour. One that is seldom measured may have it earlier."""
        for time in self.survey(start, end)[::-1][:_MOST_TRIES]:
            span = max(start, time - _LAST_SPAN_S), min(end, time + 2 * _step_s(start, end))
            detail = self.read(*span, _DETAIL_POINTS)
            ran = {name: own for name, own in history.running(detail, self.motor, self.usual).items() if own}
            if ran:
                rare = [one for one in self.series if one.meaning.channel not in detail]
                earlier = self.read(start, time, _SURVEY_POINTS, rare) if rare else {}
                medians = {
                    name: statistics.median(one.mean for one in own if one.time > own[-1].time - HOUR_S)
                    for name, own in history.in_order(earlier | ran).items()
                }
                return RunningHour(max(own[-1].time for own in ran.values()), medians)
        return RunningHour(None, {})


def before_and_after(db: sa.Connection, stored: StoredRow) -> Comparison:
    """This needs a snapshot."""
    if not stored.motor:
        raise ConflictError(f"Alert {stored.id} is on no one motor, so there is nothing to compare.")
    if stored.ended_at is None and stored.measured_at_close is None:
        raise ConflictError(f"Alert {stored.id} is still open.")
    alert, every = alert_view(stored), meanings.series_of(db, stored.motor)
    named = {
        one: name for one in every if not one.capture and (name := worst.own_name(one.field, one.meaning))
    }
    nearest = _nearest(every, alert.point, alert.axis)
    record = _Record(db, motors.get(db, stored.motor), stored.motor, nearest, named)
    faulty = record.read(alert.started_at, alert.seen_at, _SURVEY_POINTS, record.witnesses)
    record.usual = {name: max(point.mean for point in own) for name, own in faulty.items()}
    judged = _judged_on(alert, every)
    mended_from = _mended_from(record, stored, judged)
    after = _after(record, alert, mended_from)
    before = record.last_hour(alert.started_at, _faulty_until(record, alert, judged, after))
    units = {name: one.meaning.unit for one, name in named.items()}
    units |= {one.meaning.channel: one.meaning.channel_unit for one in nearest}
    return Comparison(before, after, mended_from, units)


def _step_s(start: float, end: float) -> float:
    return max((end - start) / _SURVEY_POINTS, FINE_S)


def _nearest(series: list[Series], point: str | None, axis: str | None) -> list[Series]:
    """Return of each channel the series at the point and on the axis, else those at the point, else all."""
    nearness = {one: one.is_at(point, None, None) + one.is_at(point, axis, None) for one in series}
    best = {one.meaning.channel: nearness[one] for one in sorted(series, key=nearness.__getitem__)}
    return [one for one in series if nearness[one] == best[one.meaning.channel]]


def _judged_on(alert: AlertView, series: Sequence[Series]) -> list[Series]:
    """Return the series whose measurements are the alert's evidence. Lines are found only in waveforms."""
    captured = [one for one in series if one.capture]
    of_lines = alert_series.levels(alert, captured) if alert.evidence.get("lines_hz") else []
    return alert_series.telling(alert, series) or of_lines or alert_series.levels(alert, series)


def _mended_from(record: _Record, alert: StoredRow, judged: Sequence[Series]) -> float:
    """An alert is often closed well after the repair. Its own series has then been measured without it."""
    if alert.ended_at is not None:
        return float(alert.ended_at) + 1
    renewed, closed = alert.seen_at + _RENEWED_S, float(alert.measured_at_close)
    since = record.read(renewed, closed, 1, judged) if judged else {}
    return min((own[0].time for own in since.values()), default=closed + 1)


def _after(record: _Record, alert: AlertView, start: float) -> RunningHour:
    """Return the end of its first week back at work. Before a later fault, it is halfway to that."""
    end, column = latest.newest_time(record.db, record.id) or 0.0, alerts.c
    is_real = column.verdict.is_(None) | (column.verdict == "confirmed")
    onsets = sa.select(sa.func.min(column.started_at)).filter_by(motor=record.id, subject_kind="motor")
    onsets = onsets.where(is_real, column.fault != "sensor_fault", column.id != alert.id)
    for about in record.survey(start, end)[:_MOST_TRIES]:
        restart = min(record.survey(about, min(end, about + 2 * _step_s(start, end))), default=about)
        onset = record.db.scalar(onsets.where(column.started_at > restart)) or math.inf
        found = record.last_hour(restart, min(end, restart + _SETTLED_S, (restart + onset) / 2))
        if found.time is not None:
            return found
    return RunningHour(None, {})


def _faulty_until(record: _Record, alert: AlertView, judged: Sequence[Series], after: RunningHour) -> float:
    """Return when the level was last far from the mended one.

    A finding can outlast its fault: a new bearing also differs from the old one's baseline.
    """
    if not judged:
        return alert.seen_at
    name, start, end = judged[0].meaning.channel, alert.started_at, alert.seen_at
    others = [one for one in record.witnesses if one.meaning.channel != name]
    mended = after.channels.get(name)
    for _ in range(2):  # The second look is closer.
        found = record.read(start, end, _SURVEY_POINTS, [*judged, *others])
        ran = history.running(found, record.motor, record.usual).get(name, [])
        levels = np.array([point.mean for point in ran])
        if mended is None and ran and worst.worries_by_rising(name) and _lasting(levels) > _FALL * levels[-1]:
            mended = ran[-1].mean
        if mended is None or not ran or (last := _last_far(levels, mended)) == len(ran) - 1:
            break
        start, end = max(start, ran[last].time - HOUR_S), ran[last + 1].time - 1
    return end


def _last_far(levels: NDArray[np.float64], mended: float) -> int:
    """Return the index of the last level that is halfway from the mended one to the fault's.

    The fault's distance is that of its worst tenth. If that is less than the mended level itself, it may be
    only the scatter before a short failure. It is then raised towards that of the worst level that lasted.
    """
    distances = np.abs(levels - mended)
    fault = min(_lasting(distances), max(np.quantile(distances, 0.9), abs(mended)))
    return int(np.flatnonzero(distances >= fault / 2)[-1])


def _lasting(values: NDArray[np.float64]) -> float:
    """Return the most that two values in a row reach, which a knock does not set."""
    return float(np.minimum(values[1:], values[:-1]).max() if len(values) > 1 else values[0])
