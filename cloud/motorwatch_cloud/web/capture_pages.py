"""The pages of a motor's captures: one with its spectra, their list, and their waterfall."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Depends, Response

from motorwatch_cloud.analysis import captures, stored_curves, waterfalls
from motorwatch_cloud.analysis.alert_series import is_measured_at
from motorwatch_cloud.analysis.captures import Capture, Kind
from motorwatch_cloud.analysis.marked_lines import View
from motorwatch_cloud.analysis.spectra import Zoom
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import From, Id, Label, To, epoch
from motorwatch_cloud.api.listing import Listing
from motorwatch_cloud.api.routes import capture_plots
from motorwatch_cloud.api.routes.capture_list import ListedWaveform, WaveformView, list_waveforms
from motorwatch_cloud.api.routes.captures import Choice, WaveformId, analyse
from motorwatch_cloud.api.routes.measurements import At
from motorwatch_cloud.series.waveforms import load
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import capture_charts, capture_picker, evidence
from motorwatch_cloud.web.charts import HEALTHY, Chart
from motorwatch_cloud.web.motor_head import head_of, recent_alerts
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_core.data.times import DAY_S

router = APIRouter(route_class=PageRoute, prefix="/motors/{id}", dependencies=[limited("analyses")])

_LISTED = 30  # Each one's samples are read for its level.
_PERIODS_S = {"Day": DAY_S, "Week": 7 * DAY_S, "Month": 30 * DAY_S, "Year": 365 * DAY_S}


def _epoch(moment: datetime | None) -> float | None:
    return epoch(moment) if moment else None


@dataclass
class _Period:
    start: From = None
    to: To = None

    def times(self) -> dict[str, float | None]:
        return {"from": _epoch(self.start), "to": _epoch(self.to)}

    def end(self) -> datetime | None:
        """A period that ends at a minute holds every capture that is displayed with that minute."""
        if self.to and not (self.to.second or self.to.microsecond):
            return self.to.replace(second=59, microsecond=999_999)
        return self.to


Period = Annotated[_Period, Depends()]


@router.get("/waveforms")
def waveforms(id: Id, choice: Choice, visit: Visit, compare: WaveformId | None = None) -> Response:
    head = head_of(visit.services, id)
    with visit.services.database.read() as db:
        newest = captures.one_of_each_kind(db, id, None)
        if not newest:
            return visit.page("waveforms", **head, analysis=None, newest=0)
        time = _epoch(choice.time)
        kind = Kind.of(captures.with_id(db, id, choice.waveform)) if choice.waveform else choice.kind()
        capture = None if time is None else captures.shown_as(db, id, kind, time, choice.waveform)
    is_chosen = choice.waveform or any(choice.kind())
    capture = capture or (choice.capture(visit.services, id) if is_chosen else newest[0])
    with visit.services.database.read() as db:
        other = captures.with_id(db, id, compare) if compare else None
        steps = {"earlier": captures.beside(db, capture, -1), "later": captures.beside(db, capture, 1)}
        picker = capture_picker.rows(capture, _kinds_around(visit.services, capture, newest))
    return visit.page(
        "waveforms",
        **head,
        **{name: one and WaveformView.of(one) for name, one in steps.items()},
        **_plots(visit.services, capture, other),
        newest=max(one.time for one in newest),
        picker=picker,
        compare=compare,
        overlaid_colour=capture_charts.OVERLAID,
    )


@router.get("/captures")
def capture_list(
    id: Id,
    visit: Visit,
    listing: Listing,
    at: At,
    period: Period,
    channel: Label | None = None,
    waveform: WaveformId | None = None,
) -> Response:
    """A row can be overlaid on the capture `waveform`, which is the newest listed unless it is given."""
    head, listing.limit, listing.format = head_of(visit.services, id), _LISTED, "json"
    listed = list_waveforms(
        id, visit.services, listing, at, True, period.start, period.end(), channel, "newest"
    )
    page = msgspec.json.decode(bytes(listed.body))
    items = [
        ListedWaveform(**one | {"time": epoch(datetime.fromisoformat(one["time"]))}) for one in page["items"]
    ]
    with visit.services.database.read() as db:
        kinds = captures.one_of_each_kind(db, id, None)
        chosen = WaveformView.of(captures.with_id(db, id, waveform)) if waveform else None
    return visit.page(
        "captures",
        **head,
        items=items,
        next=page["next"],
        is_chosen=bool(chosen),
        chosen=chosen or next(iter(items), None),
        kinds=kinds,
        filters={"point": at.point, "axis": at.axis, "channel": channel},
        period=period.times(),
        is_later_page=bool(listing.cursor),
    )


@router.get("/waterfall")
def waterfall(id: Id, choice: Choice, visit: Visit, period: Period, view: View | None = None) -> Response:
    head, times = head_of(visit.services, id), period.times()
    with visit.services.database.read() as db:
        newest = captures.one_of_each_kind(db, id, None)
    if not newest:
        return visit.page("waterfall", **head, one=None)
    sample = choice.capture(visit.services, id) if choice.waveform or any(choice.kind()) else newest[0]
    with visit.services.database.read() as db:
        last = next(iter(captures.up_to(db, id, Kind.of(sample), _epoch(period.end()))), None)
    offered, rows = stored_curves.views(last or sample), []
    view = view if view in offered else offered[-1]
    if last:
        zoom = Zoom(points=waterfalls.POINTS)
        rows = capture_plots.waterfall(visit.services, last, times["from"], view, zoom).items
    return visit.page(
        "waterfall",
        **head,
        one=WaveformView.of(sample),
        picker=capture_picker.rows(sample, _kinds_around(visit.services, sample, newest)),
        views={name: capture_charts.TITLES[name] for name in offered},
        view=view,
        period=times,
        starts={name: (last or sample).time - span_s for name, span_s in _PERIODS_S.items()} | {"All": 0.0},
        rows=rows,
        plot=capture_charts.waterfall(view, rows) if rows else None,
    )


def _kinds_around(services: Services, capture: Capture, newest: list[Capture]) -> list[Capture]:
    """Return a capture of each kind from about the time of this one."""
    if capture.time >= max(one.time for one in newest) - captures.ROUND_S:
        return newest
    with services.database.read() as db:
        return captures.one_of_each_kind(db, capture.motor, capture.time)


def _plots(services: Services, capture: Capture, other: Capture | None) -> dict[str, Any]:
    """The spectra have the other capture overlaid, or else a healthy one."""
    marks = [
        found
        for alert in recent_alerts(services, capture.motor)
        if is_measured_at(alert, capture.channel, capture.point, capture.axis)
        and abs(alert.seen_at - capture.time) < captures.ROUND_S
        and (found := evidence.marks_of(alert))
    ]
    analysis = analyse(services, capture, other, evidence.blamed_in(marks))
    colour, found_hz = capture_charts.OVERLAID if other else HEALTHY, evidence.lines_by_view(marks)
    plots: list[Chart] = [
        capture_charts.compared(view, analysis, found_hz.get(view, ()), colour) for view in analysis.curves
    ]
    chosen = [capture, *filter(None, [other])]
    with services.database.read() as db:
        loaded = [load(db, one) for one in chosen]
    plots.append(capture_charts.waveform(loaded, capture_charts.Source.of(*map(WaveformView.of, chosen))))
    if analysis.spectrogram:
        alone = capture_charts.Source.of(analysis.waveform)
        plots.append(capture_charts.spectrogram(analysis.spectrogram, analysis.curves["spectrum"], alone))
    is_flat = not np.ptp(loaded[0].counts(), axis=0).any()
    return {"analysis": analysis, "plots": plots, "has_lines": any(found_hz.values()), "is_flat": is_flat}
