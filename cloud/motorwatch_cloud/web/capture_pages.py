"""The page of a motor's waveforms and their spectra."""

from fastapi import APIRouter, Response

from motorwatch_cloud.analysis import captures
from motorwatch_cloud.analysis.captures import Kind
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.captures import Choice, analyse
from motorwatch_cloud.web import capture_picker, charts, evidence
from motorwatch_cloud.web.motor_head import head_of, recent_alerts
from motorwatch_cloud.web.rendering import PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/motors/{id}/waveforms", dependencies=[limited("analyses")])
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
