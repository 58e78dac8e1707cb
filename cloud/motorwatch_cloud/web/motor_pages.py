"""The pages about one motor."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.alerts.search import find_alerts, matching
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.analysis import captures, history
from motorwatch_cloud.analysis.captures import Kind
from motorwatch_cloud.analysis.series_limits import SeriesLimits, scopes_of
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.motor_views import motor_view
from motorwatch_cloud.api.routes.captures import Choice, analyse
from motorwatch_cloud.api.routes.motors import get_motor
from motorwatch_cloud.api.routes.reports import get_repair
from motorwatch_cloud.availability import standing
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.series import latest, meanings, rollups, trends
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import capture_picker, charts, evidence, trend_charts
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_cloud.web.setup_pages import find_nodes
from motorwatch_cloud.web.trend_charts import TREND_POINTS, Section
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.data.times import HOUR_S
from motorwatch_models.detectors.default_limits import iso_zones
from motorwatch_models.files.nameplate import warnings

router = APIRouter(route_class=PageRoute)

Hours = Annotated[int, Query(ge=1, le=24 * 3660)]
_MOST_ALERTS = 50
_WITH_SPECTRA = [limited("analyses")]


@router.get("/motors/{id}", dependencies=_WITH_SPECTRA)
def overview(id: Id, visit: Visit, hours: Hours = 24) -> Response:
    services = visit.services
    head, (start, end) = head_of(services, id), _period(services, id, hours)
    with services.database.read() as db:
        sections = trend_charts.in_sections(meanings.series_of(db, id), head["motor"])
    motor, past = head["motor"], recent_alerts(services, id)
    main = [one for group in sections["main"] for one in group.series]
    worst = trends.of_channels(services.database, id, start, end, TREND_POINTS, own_names=False, among=main)
    return visit.page(
        "motor",
        **head,
        **evidence.spectrum_of(services, next(iter(head["open_alerts"]), None)),
        hours=hours,
        start=max(0, start),
        sections=sections,
        trends=trend_charts.draw(services.database, motor, sections["main"], start, end, past),
        zones=iso_zones(motor),
        idle_limits=[text for text in motor.warnings if text not in warnings(motor)],
        correlation=history.correlation(worst, motor),
    )


@router.get("/motors/{id}/trends/{section}", dependencies=_WITH_SPECTRA)
def folded_trends(id: Id, section: Section, visit: Visit, hours: Hours = 24) -> Response:
    """The overview fetches these charts when their fold is opened."""
    services = visit.services
    motor, period = get_motor(id, services), _period(services, id, hours)
    with services.database.read() as db:
        groups = trend_charts.in_sections(meanings.series_of(db, id), motor)[section]
    drawn = trend_charts.draw(services.database, motor, groups, *period, recent_alerts(services, id))
    return visit.page("trends", trends=drawn)


@router.get("/motors/{id}/series")
def series(id: Id, visit: Visit) -> Response:
    head = head_of(visit.services, id)
    with visit.services.database.read() as db:
        found = meanings.series_of(db, id)
    found.sort(key=lambda one: (one.meaning.understood, one.point, one.node, one.capture, one.field))
    sent, indicators = [one for one in found if not one.capture], [one for one in found if one.capture]
    limits = SeriesLimits(head["motor"])
    return visit.page(
        "series",
        **head,
        sent=sent,
        indicators=indicators,
        quantities=QUANTITIES,
        levels={one.id: limits.of(one.point, one.field, one.meaning) for one in found},
        scopes=scopes_of(found),
    )


@router.get("/motors/{id}/waveforms", dependencies=_WITH_SPECTRA)
def waveforms(id: Id, choice: Choice, visit: Visit) -> Response:
    head = head_of(visit.services, id)
    with visit.services.database.read() as db:
        newest = captures.one_of_each_kind(db, id, None)
        if not newest:
            return visit.page("waveforms", **head, analysis=None, newest=0)
        is_chosen = choice.time or any(choice.kind())
        capture = choice.capture(visit.services, id) if is_chosen else newest[0]
        waveform, later = captures.load(db, capture), captures.following(db, capture)
        earlier = captures.up_to(db, id, Kind.of(capture), capture.time, 2)[1:]
        picker = capture_picker.rows(capture, captures.one_of_each_kind(db, id, capture.time))
    marks = [
        found
        for alert in recent_alerts(visit.services, id)
        if evidence.is_measured_at(alert, capture.channel, capture.point, capture.axis)
        and abs(alert.seen_at - capture.time) < captures.ROUND_S
        and (found := evidence.marks_of(alert))
    ]
    analysis = analyse(visit.services, capture, blamed=evidence.blamed_in(marks))
    plots = evidence.spectra(analysis.curves, analysis.reference.curves if analysis.reference else {}, marks)
    plots.append(charts.waveform(waveform))
    if analysis.spectrogram:
        plots.append(charts.spectrogram(analysis.spectrogram))
    steps = {"earlier": next(iter(earlier), None), "later": later, "newest": max(one.time for one in newest)}
    return visit.page("waveforms", **head, **steps, analysis=analysis, plots=plots, picker=picker)


@router.get("/motors/{id}/repairs", dependencies=_WITH_SPECTRA)
def repairs(id: Id, visit: Visit, alert: int | None = None) -> Response:
    head = head_of(visit.services, id)
    mended = matching(motor=id).where(alerts.c.verdict == "confirmed").limit(_MOST_ALERTS)
    with visit.services.database.read() as db:
        found = find_alerts(db, mended)
    chosen = next((one for one in found if alert in (None, one.id)), None)
    if chosen is None:
        return visit.page("repairs", **head, repairs=found, alert=None)
    repair, plot, marks = get_repair(chosen.id, visit.services), None, evidence.marks_of(chosen)
    if marks and (before := evidence.capture_of(visit.services, chosen, marks)) and repair.after.time:
        with visit.services.database.read() as db:
            after = captures.up_to(db, id, Kind.of(before), repair.after.time + rollups.FINE_S)[0]
        if after.time > before.time:
            plot = evidence.spectrum(analyse(visit.services, before, after, marks.blamed), marks)
    return visit.page("repairs", **head, repairs=found, alert=chosen, repair=repair, plot=plot)


@router.get("/motors/{id}/setup")
def setup(id: Id, visit: Visit) -> Response:
    own = find_nodes(visit.services, nodes.c.motor == id)
    return visit.page("motor_setup", **head_of(visit.services, id), nodes=own)


def head_of(services: Services, id: str) -> dict[str, Any]:
    """Return what the top of each of a motor's pages shows."""
    with services.database.read() as db:
        rank, status, open_alerts = standing.of_motor(db, id, services.trouble())
        motor = motor_view(db, status)
    return {"motor": motor, "standing": rank, "open_alerts": list(map(alert_view, open_alerts))}


def _period(services: Services, id: str, hours: int) -> tuple[float, float]:
    """Return the hours that end with the motor's newest measurement."""
    with services.database.read() as db:
        end = latest.newest_time(db, id) or services.clock()
    return end - hours * HOUR_S, end


def recent_alerts(services: Services, id: str) -> list[AlertView]:
    with services.database.read() as db:
        return find_alerts(db, matching(motor=id).limit(_MOST_ALERTS))
