"""The pages about one motor, and about one of its alerts."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from motorwatch_cloud.alerts.alerts import alerts, events
from motorwatch_cloud.analysis import captures, history
from motorwatch_cloud.analysis.captures import Kind
from motorwatch_cloud.api.concurrency_limits import turn
from motorwatch_cloud.api.context import Parts
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.alerts import (
    AlertId,
    AlertView,
    alert_view,
    find_alerts,
    get_alert,
    matching,
)
from motorwatch_cloud.api.routes.captures import Choice, analyse
from motorwatch_cloud.api.routes.plant import ranked
from motorwatch_cloud.api.routes.reports import get_repair
from motorwatch_cloud.plant import motors
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.series import measurements, rollups
from motorwatch_cloud.web import charts, evidence
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit
from motorwatch_cloud.web.setup_pages import find_nodes
from motorwatch_core.data.times import HOUR_S
from motorwatch_models.detectors.limits import iso_zones

router = APIRouter(route_class=PageRoute)

_POINTS = 400  # About one for each two pixels.
_LEAD_S = 6 * HOUR_S  # At least so much of the time before an alert is shown with it.
_MOST_ALERTS = 50
_WITH_SPECTRA = [turn("analyses")]


@router.get("/motors/{id}", dependencies=_WITH_SPECTRA)
def overview(id: Id, visit: Visit, hours: Annotated[int, Query(ge=1, le=24 * 3660)] = 24) -> Response:
    head = _head(visit.parts, id)
    with visit.parts.database.read() as db:
        end = measurements.newest_time(db, id) or visit.parts.clock()
        trends = history.in_order(rollups.trend(db, id, end - hours * HOUR_S, end, _POINTS))
    past = find_alerts(visit.parts, matching(motor=id).limit(_MOST_ALERTS))
    return visit.page(
        "motor",
        **head,
        **_shown(visit.parts, next(iter(head["open_alerts"]), None)),
        hours=hours,
        start=max(0, end - hours * HOUR_S),
        trends=[charts.trend(name, points, head["motor"], past) for name, points in trends.items()],
        zones=iso_zones(head["motor"]),
        correlation=history.correlation(trends),
    )


@router.get("/motors/{id}/waveforms", dependencies=_WITH_SPECTRA)
def waveforms(id: Id, choice: Choice, visit: Visit) -> Response:
    head = _head(visit.parts, id)
    with visit.parts.database.read() as db:
        newest = captures.one_of_each_kind(db, id, None)
        if not newest:
            return visit.page("waveforms", **head, analysis=None, newest=0)
        capture = choice.capture(visit.parts, id) if choice.channel or choice.time else newest[0]
        waveform, later = captures.load(db, capture), captures.following(db, capture)
        earlier = captures.up_to(db, id, Kind.of(capture), capture.time, 2)[1:]
        kinds = captures.one_of_each_kind(db, id, capture.time)
    analysis = analyse(visit.parts, capture)
    found = {
        evidence.view_of(alert.fault): alert.evidence["lines_hz"]
        for alert in find_alerts(visit.parts, matching(motor=id).limit(_MOST_ALERTS))
        if alert.evidence.get("lines_hz")
        and alert.evidence["channel"] == capture.channel
        and abs(alert.seen_at - capture.time) < captures.ROUND_S
    }
    plots = [evidence.spectrum(analysis, view, found.get(view, ())) for view in analysis.curves]
    plots.append(charts.waveform(waveform))
    if analysis.spectrogram:
        plots.append(charts.spectrogram(analysis.spectrogram))
    steps = {"earlier": next(iter(earlier), None), "later": later, "newest": max(one.time for one in newest)}
    return visit.page("waveforms", **head, **steps, analysis=analysis, plots=plots, kinds=kinds)


@router.get("/motors/{id}/repairs", dependencies=_WITH_SPECTRA)
def repairs(id: Id, visit: Visit, alert: int | None = None) -> Response:
    head = _head(visit.parts, id)
    mended = matching(motor=id).where(alerts.c.verdict == "confirmed").limit(_MOST_ALERTS)
    found = find_alerts(visit.parts, mended)
    chosen = next((one for one in found if alert in (None, one.id)), None)
    if chosen is None:
        return visit.page("repairs", **head, repairs=found, alert=None)
    repair, plot = get_repair(chosen.id, visit.parts), None
    if (before := evidence.capture_of(visit.parts, chosen)) and repair.after.time:
        with visit.parts.database.read() as db:
            after = captures.up_to(db, id, Kind.of(before), repair.after.time + rollups.FINE_S)[0]
        if after.time > before.time:
            both = analyse(visit.parts, before, after)
            plot = evidence.spectrum(both, evidence.view_of(chosen.fault), chosen.evidence["lines_hz"])
    return visit.page("repairs", **head, repairs=found, alert=chosen, repair=repair, plot=plot)


@router.get("/motors/{id}/setup")
def setup(id: Id, visit: Visit) -> Response:
    own = find_nodes(visit.parts, nodes.c.motor == id)
    return visit.page("motor_setup", **_head(visit.parts, id), nodes=own)


@router.get("/alerts/{id}", dependencies=_WITH_SPECTRA)
def alert_page(id: AlertId, visit: Visit) -> Response:
    alert = get_alert(id, visit.parts)
    motor, channel = _head(visit.parts, alert.motor)["motor"], alert.evidence.get("channel")
    start = alert.started_at - max(_LEAD_S, alert.seen_at - alert.started_at)
    with visit.parts.database.read() as db:
        happened = db.execute(
            events.select().filter_by(alert=id).order_by(events.c.id.desc()).limit(ROWS)
        ).all()
        points = rollups.trend(db, motor.id, start, alert.seen_at + _LEAD_S, _POINTS).get(channel or "")
    course = charts.trend(channel, points, motor, [alert]) if channel and points else None
    return visit.page(
        "alert", **_shown(visit.parts, alert), alert=alert, motor=motor, events=happened, course=course
    )


def _head(parts: Parts, id: str) -> dict[str, Any]:
    with parts.database.read() as db:
        motors.get(db, id)
        ((standing, glance, open_alerts),) = ranked(db, id)
    return {"motor": glance.view(), "standing": standing, "open_alerts": list(map(alert_view, open_alerts))}


def _shown(parts: Parts, alert: AlertView | None) -> dict[str, Any]:
    """The spectrum with the alert's lines, where it rests on any."""
    capture = evidence.capture_of(parts, alert) if alert else None
    if alert is None or capture is None:
        return {"plot": None}
    analysis = analyse(parts, capture)
    plot = evidence.spectrum(analysis, evidence.view_of(alert.fault), alert.evidence["lines_hz"])
    return {"plot": plot, "analysis": analysis}
