"""The page that judges an uploaded recording."""

from fastapi import APIRouter, Response

from motorwatch_cloud.analysis import spectra
from motorwatch_cloud.api.context import Operator
from motorwatch_cloud.api.routes.recordings import Recording
from motorwatch_cloud.plant import motors
from motorwatch_cloud.web import charts, evidence
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_models.findings import report

router = APIRouter(route_class=PageRoute)


@router.get("/upload")
def recording_page(visit: Visit, _: Operator) -> Response:
    with visit.services.database.read() as db:
        return visit.page("recording", names=motors.names(db))


@router.post("/upload")
def recording_result(visit: Visit, _: Operator, recording: Recording) -> Response:
    waveforms, assessment = recording.judge()
    nameplate, tracks = recording.nameplate(), []
    for waveform in waveforms:
        marks = [
            found
            for one in assessment.findings
            if (not waveform.axis or one.axis in (None, waveform.axis))
            and (found := evidence.Marks.of(one.fault, one.component, one.evidence))
        ]
        plots = evidence.spectra(spectra.curves(waveform, nameplate, evidence.blamed_in(marks)), {}, marks)
        tracks.append((waveform, [*plots, charts.waveform(waveform)]))
    return visit.page(
        "recording_result", assessment=assessment, tracks=tracks, name=recording.name, report=report
    )
