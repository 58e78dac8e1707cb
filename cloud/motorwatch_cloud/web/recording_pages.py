"""The page that judges an uploaded recording."""

from fastapi import APIRouter, Response

from motorwatch_cloud.analysis.spectra import Analyser
from motorwatch_cloud.analysis.thinning import MOST_POINTS
from motorwatch_cloud.api.context import Operator
from motorwatch_cloud.api.routes.recordings import Recording
from motorwatch_cloud.web import capture_charts, evidence
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_models.findings import report

router = APIRouter(route_class=PageRoute)


@router.get("/upload")
def recording_page(visit: Visit, _: Operator) -> Response:
    return visit.page("recording")


@router.post("/upload")
def recording_result(visit: Visit, _: Operator, recording: Recording) -> Response:
    waveforms, assessment = recording.judge()
    nameplate, tracks = recording.nameplate(), []
    for track, waveform in enumerate(waveforms):
        marks = [
            found
            for one in assessment.findings
            if (not waveform.axis or one.axis in (None, waveform.axis))
            and (found := evidence.Marks.of(one.fault, one.component, one.evidence))
        ]
        source = capture_charts.Source(
            "/api/v1/recordings", {**visit.request.query_params, "track": track}, True
        )
        curves = Analyser(waveform, nameplate, evidence.blamed_in(marks)).curves(MOST_POINTS)
        found_hz = evidence.lines_by_view(marks)
        plots = [
            capture_charts.spectrum(view, [curves[view]], source, found_hz.get(view, ())) for view in curves
        ]
        tracks.append((waveform, [*plots, capture_charts.waveform([waveform], source)]))
    return visit.page(
        "recording_result", assessment=assessment, tracks=tracks, name=recording.name, report=report
    )
