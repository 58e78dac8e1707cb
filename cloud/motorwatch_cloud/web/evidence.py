"""The plots that show an alert or a finding."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec

from motorwatch_cloud.alerts.views import AlertView
from motorwatch_cloud.analysis import captures
from motorwatch_cloud.analysis.captures import Capture, Kind
from motorwatch_cloud.analysis.marked_lines import View
from motorwatch_cloud.api.routes.captures import Analysis, analyse
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import capture_charts
from motorwatch_cloud.web.charts import Chart
from motorwatch_core.faults import Fault
from motorwatch_core.finding import Evidence
from motorwatch_models.signal.velocity import ISO_BAND_HZ

_OF_A_BAND: tuple[Fault, ...] = ("lubrication", "cavitation")


class Marks(NamedTuple):
    """This says in which spectrum a fault shows, at which lines, and which components could make them."""

    view: View
    lines_hz: Sequence[float] = ()
    blamed: Sequence[str] = ()

    @classmethod
    def of(cls, fault: Fault, component: str | None, evidence: Evidence) -> Self | None:
        """A fault that no spectrum shows has none."""
        blamed = [part for part in (component, *evidence.candidates) if part]
        lead = evidence.figures[0] if evidence.figures else None
        is_of_a_band = fault in _OF_A_BAND or (fault == "anomaly" and lead and lead.unit == "dB")
        if not evidence.lines_hz:
            is_shown = (is_of_a_band or fault == "impacts") and evidence.channel == "vibration"
            return cls("spectrum", (), blamed) if is_shown else None
        if fault.startswith("bearing") or fault == "impacts" or (lead and lead.name.startswith("envelope")):
            return cls("envelope", evidence.lines_hz, blamed)
        is_high = (
            fault in ("broken_rotor_bar", "gear", *_OF_A_BAND) or min(evidence.lines_hz) > ISO_BAND_HZ[1]
        )
        return cls("spectrum" if is_high else "velocity", evidence.lines_hz, blamed)


def marks_of(alert: AlertView) -> Marks | None:
    return Marks.of(alert.fault, alert.component, msgspec.convert(alert.evidence, Evidence))


def blamed_in(marks: Sequence[Marks]) -> set[str]:
    return {part for one in marks for part in one.blamed}


def capture_of(services: Services, alert: AlertView, marks: Marks) -> Capture | None:
    if not alert.motor:
        return None
    kind = Kind(alert.evidence["channel"], alert.point, alert.axis)
    is_broad = marks.view == "envelope" or not marks.lines_hz
    with services.database.read() as db:
        return captures.evidence(db, alert.motor, kind, alert.seen_at, is_broad)


def spectrum(analysis: Analysis, marks: Marks) -> Chart:
    view = marks.view if marks.view in analysis.curves else "spectrum"
    return capture_charts.compared(view, analysis, marks.lines_hz)


def lines_by_view(marks: Sequence[Marks]) -> dict[View, Sequence[float]]:
    """Return for each spectrum the lines of a fault that shows in it."""
    found = {one.view: one.lines_hz for one in marks if one.lines_hz}
    return found | {"envelope_amplitude": found.get("envelope", ())}


def spectrum_of(services: Services, alert: AlertView | None) -> dict[str, Any]:
    """Return for a template the spectrum that shows an alert, if any does."""
    marks = marks_of(alert) if alert else None
    capture = capture_of(services, alert, marks) if alert and marks else None
    if marks is None or capture is None:
        return {"plot": None}
    analysis = analyse(services, capture, blamed=marks.blamed, only=marks.view)
    return {"plot": spectrum(analysis, marks), "analysis": analysis, "has_lines": bool(marks.lines_hz)}
