"""The trends on a motor's pages and on an alert's. A zoom or a fold fetches them without their page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from motorwatch_cloud.alerts.alerts import alerts, get
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.analysis import alert_series, history, trend_periods
from motorwatch_cloud.analysis.trend_periods import AskedPeriod, Period
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.motor_views import MotorView
from motorwatch_cloud.api.routes.alerts import AlertId
from motorwatch_cloud.api.routes.measurements import At, SeriesFilter
from motorwatch_cloud.api.routes.motors import get_motor
from motorwatch_cloud.api.routes.trends import POINTS, Asked, Subject
from motorwatch_cloud.series import meanings, trends
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.series.trends import Summarised
from motorwatch_cloud.web import trend_charts, trend_groups, words
from motorwatch_cloud.web.motor_head import MOST_ALERTS
from motorwatch_cloud.web.rendering import PageRoute, Visit, query
from motorwatch_cloud.web.trend_charts import TrendChart
from motorwatch_cloud.web.trend_groups import Section, SeriesGroup
from motorwatch_core.data.times import DAY_S, iso
from motorwatch_core.limits import MAX_TIME_S
from motorwatch_core.plant import handheld
from motorwatch_models.detectors.default_limits import iso_zones
from motorwatch_models.findings.wording import axis_in_words

router = APIRouter(route_class=PageRoute)

_PERIODS = {"6 h": 6, "Day": 24, "Week": 168, "Month": 720, "Year": 8760}  # In hours.
_POINTS_IN_ALL, _LEAST_POINTS = 8000, 120  # Many lines get fewer points each, or they would be slow to draw.
_LINES_AT_ONCE = 15  # A fold comes in parts of about so many, so that no answer takes long.
_NO_PERIOD = dict.fromkeys(("from", "to", "hours"))


class Choice(NamedTuple):
    word: str
    href: str
    is_current: bool


@dataclass
class TrendsView:
    source: str  # This address answers with these trends alone.
    period: Period
    newest: float
    has_series: bool
    periods: Sequence[Choice]
    charts: Sequence[TrendChart]
    unmeasured: Sequence[tuple[str, float, str]]  # Each has a title, its last time and a link to that.
    standard: str
    overhangs: bool
    places: Sequence[Choice] = ()
    downloads: Sequence[tuple[str, str, str]] = ()  # Each has a word, an address and a file's name.
    folds: Mapping[Section, str] = field(default_factory=dict)
    correlation: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)


@router.get("/motors/{id}/trends", dependencies=[limited("analyses")])
def motor_trends(id: Id, visit: Visit, asked: Asked, at: At) -> Response:
    return visit.page("trends", trends=of_motor(visit, get_motor(id, visit.services), asked, at))


@router.get("/motors/{id}/trends/{section}", dependencies=[limited("analyses")])
def folded_trends(
    id: Id,
    section: Literal["indicators", "other"],
    visit: Visit,
    asked: Asked,
    at: At,
    skip: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """Answer with the next few charts of a fold, and with the address of the rest."""
    motor = get_motor(id, visit.services)
    with visit.services.database.snapshot() as db:
        subject = Subject.of_motor(db, id, at, visit.services.clock())
        groups = _sections(subject, motor)[section]
        stop = skip + sum(
            lines <= _LINES_AT_ONCE for lines in accumulate(len(one.series) for one in groups[skip:])
        )
        _, charts = _drawn(db, motor, subject, groups, subject.period(db, asked), slice(skip, stop))
    rest = f"{_home(motor)}/trends/{section}{_link(visit, {'skip': stop})}" if stop < len(groups) else None
    return visit.page("trend_cards", charts=charts, rest=rest)


@router.get("/motors/{id}/routes/trends", dependencies=[limited("analyses")])
def route_trends(id: Id, visit: Visit, asked: Asked, at: At) -> Response:
    return visit.page("trends", trends=of_routes(visit, get_motor(id, visit.services), asked, at))


@router.get("/alerts/{id}/trends", dependencies=[limited("analyses")])
def alert_trends(id: AlertId, visit: Visit, asked: Asked) -> Response:
    with visit.services.database.read() as db:
        alert = alert_view(get(db, id))
    motor = get_motor(alert.motor or "", visit.services)
    return visit.page("trends", trends=of_alert(visit, alert, motor, asked))


def of_motor(visit: Visit, motor: MotorView, asked: AskedPeriod, at: SeriesFilter) -> TrendsView:
    home = _home(motor)
    with visit.services.database.snapshot() as db:
        subject = Subject.of_motor(db, motor.id, at, visit.services.clock())
        sections = _sections(subject, motor)
        found, view = _view(visit, db, f"{home}/trends", motor, subject, sections.pop("main"), asked)
    shown = {"from": iso(view.period.start), "to": iso(view.period.end)} | at._asdict()
    view.places = _places(visit, subject.all_series, at)
    view.folds = {name: f"{home}/trends/{name}{query(**shown)}" for name, own in sections.items() if own}
    rows = {name: own.T for name, own in found.channel_curves().items()}
    view.correlation = history.correlation(rows, motor)
    if any(not one.capture for one in found.steps):
        view.downloads = [
            (word, f"/api/v1{home}/readings{query(format=kind, **shown)}", f"{motor.id}-readings.{kind}")
            for kind, word in {"csv": "Download CSV", "parquet": "Parquet"}.items()
        ]
    return view


def of_routes(visit: Visit, motor: MotorView, asked: AskedPeriod, at: SeriesFilter) -> TrendsView:
    """Return the main levels over all routes. The overview has the other indicators."""
    with visit.services.database.snapshot() as db:
        subject = Subject.of_motor(db, motor.id, at, visit.services.clock())
        levels = [one for one in subject.all_series if one.meaning.channel in trend_groups.LEVELS]
        walked = [one for one in levels if handheld.is_handheld(one.node)]
        chosen = [one for one in walked if one.is_at(*at)]
        newest = trend_periods.newest_time(db, motor.id, chosen, subject.newest)
        subject = subject._replace(series=chosen, newest=newest, usual=Period(0, newest))
        groups = trend_groups.grouped(chosen, subject.all_series, motor)
        _, view = _view(visit, db, f"{_home(motor)}/routes/trends", motor, subject, groups, asked)
    view.places = _places(visit, walked, at)
    return view


def of_alert(visit: Visit, alert: AlertView, motor: MotorView, asked: AskedPeriod) -> TrendsView:
    """Return the course of the series that show an alert."""
    with visit.services.database.snapshot() as db:
        every = meanings.series_of(db, motor.id)
        telling, levels = alert_series.telling(alert, every), alert_series.levels(alert, every)
        newest = trend_periods.newest_time(db, motor.id, telling + levels, alert.seen_at)
        subject = Subject(
            motor.id, every, telling + levels, newest, [alert], trend_periods.of_alert(alert, newest)
        )
        groups = [group for own in (telling, levels) for group in trend_groups.grouped(own, every, motor)]
        return _view(visit, db, f"/alerts/{alert.id}/trends", motor, subject, groups, asked)[1]


def _home(motor: MotorView) -> str:
    return f"/motors/{quote(motor.id, safe='')}"


def _sections(subject: Subject, motor: MotorView) -> dict[Section, list[SeriesGroup]]:
    telling = {one for alert in subject.faults for one in alert_series.telling(alert, subject.series)}
    return trend_groups.in_sections(subject.series, subject.all_series, motor, telling)


def _drawn(
    db: sa.Connection,
    motor: MotorView,
    subject: Subject,
    groups: Sequence[SeriesGroup],
    period: Period,
    part: slice = slice(None),
) -> tuple[Summarised, list[TrendChart]]:
    lines = sum(len(group.series) for group in groups)
    points = max(_LEAST_POINTS, min(POINTS, _POINTS_IN_ALL // max(1, lines)))
    chosen = [one for group in groups[part] for one in group.series]
    found = trends.summarise(db, motor.id, *period, points, chosen)
    raised = alerts.select().filter_by(motor=motor.id).where(alerts.c.raised_at.between(*period))
    marked = list(map(alert_view, db.execute(raised.order_by(alerts.c.id.desc()).limit(MOST_ALERTS))))
    forecasts = subject.forecasts
    charts = (trend_charts.draw(group, found, motor, marked, forecasts) for group in groups[part])
    return found, [one for one in charts if one.lines or one.last_time]


def _view(
    visit: Visit,
    db: sa.Connection,
    source: str,
    motor: MotorView,
    subject: Subject,
    groups: Sequence[SeriesGroup],
    asked: AskedPeriod,
) -> tuple[Summarised, TrendsView]:
    """A chart with no values is left out, unless the reader has zoomed there and needs it to go on."""
    period = subject.period(db, asked)
    found, charts = _drawn(db, motor, subject, groups, period)
    left_out = [one for one in charts if not one.lines and asked.start is None]
    return found, TrendsView(
        source=source,
        period=period,
        newest=subject.newest,
        has_series=bool(subject.series),
        periods=_periods(visit, subject, asked),
        charts=[one for one in charts if one not in left_out],
        unmeasured=[
            (one.title, one.last_time, _link_to(visit, max(0, one.last_time - 30 * DAY_S), one.last_time))
            for one in left_out
            if one.last_time
        ],
        standard=iso_zones(motor).standard,
        overhangs=found.overhangs,
    )


def _periods(visit: Visit, subject: Subject, asked: AskedPeriod) -> list[Choice]:
    choices = [
        Choice(word, _link(visit, _NO_PERIOD | {"hours": hours}), asked == AskedPeriod(hours=hours))
        for word, hours in _PERIODS.items()
    ]
    if ahead_s := max([0, *(one.until - subject.newest for one in subject.forecasts)]):
        start, end = max(0, subject.newest - ahead_s), min(subject.newest + 1.05 * ahead_s, MAX_TIME_S)
        choices.append(Choice("Forecast", _link_to(visit, round(start), round(end)), False))
    return choices


def _places(visit: Visit, series: Sequence[Series], at: SeriesFilter) -> list[Choice]:
    """Offer each point, and each axis of the chosen one, where there is more than one."""
    points = sorted({one.point for one in series})
    there = [one.meaning for one in series if one.is_at(at.point, None, None)]
    axes = {one.axis: axis_in_words(one.axis, one.channel) for one in there if one.axis}
    offered: list[tuple[str, str | None, str | None]] = []
    offered += [(words.label(point), point, None) for point in points if len(points) > 1]
    offered += [(words.label(axes[axis]), at.point, axis) for axis in sorted(axes) if len(axes) > 1]
    if not offered and not any(at):
        return []
    return [
        Choice(
            word,
            _link(visit, {"point": point, "axis": axis, "node": None}),
            point == at.point and (axis == at.axis or bool(point and not axis)),
        )
        for word, point, axis in [("All", None, None), *offered]
    ]


def _link_to(visit: Visit, start: float, end: float) -> str:
    return _link(visit, _NO_PERIOD | {"from": iso(start), "to": iso(end)})


def _link(visit: Visit, changes: Mapping[str, object]) -> str:
    return query(**{**visit.request.query_params, **changes})
