"""Any part of a waveform or of its spectra, in as much detail as a chart can show, and the waterfall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel

from motorwatch_cloud.analysis import samples, stored_curves, thinning, waterfalls
from motorwatch_cloud.analysis.captures import Capture
from motorwatch_cloud.analysis.marked_lines import View
from motorwatch_cloud.analysis.samples import Samples
from motorwatch_cloud.analysis.spectra import Analyser, Curve, Zoom
from motorwatch_cloud.analysis.spectrograms import Spectrogram, spectrogram
from motorwatch_cloud.analysis.uploaded_track import uploaded_track
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import FILE_BODY, From, Id, epoch
from motorwatch_cloud.api.routes.capture_list import WaveformView
from motorwatch_cloud.api.routes.captures import Choice, WaveformId
from motorwatch_cloud.api.routes.recordings import Recording
from motorwatch_cloud.series import waveforms
from motorwatch_cloud.store.database import NotFoundError
from motorwatch_core import limits
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.errors import InputError

router = APIRouter()

Item = TypeVar("Item")

_Bound = Annotated[float | None, Query(ge=0, lt=1e12)]
_Points = Annotated[int, Query(ge=16, le=thinning.MOST_POINTS, description="At most so many of each item.")]
_Others = Annotated[
    list[WaveformId],
    Query(default_factory=list, max_length=limits.MAX_PLOTTED_WAVEFORMS - 1, description="Ids of others."),
]
_Track = Annotated[int, Query(ge=0, description="Which of the file's waveforms, counted from 0.")]


class Plot(BaseModel, Generic[Item]):
    items: list[Item]


class StoredCurve(Curve):
    waveform: WaveformView


class StoredSamples(Samples):
    waveform: WaveformView


def _ordered(low: float | None, high: float | None, names: tuple[str, str]) -> tuple[float, float]:
    if high is not None and (low or 0) >= high:
        raise InputError(f"{names[1]}: give more than `{names[0]}`")
    return low or 0, high or math.inf


async def _span_s(start_s: _Bound = None, end_s: _Bound = None) -> tuple[float, float]:
    return _ordered(start_s, end_s, ("start_s", "end_s"))


@dataclass
class _Frequencies:
    low_hz: _Bound = None
    high_hz: _Bound = None

    def range_hz(self) -> tuple[float, float]:
        return _ordered(self.low_hz, self.high_hz, ("low_hz", "high_hz"))

    def zoom(self, points: int) -> Zoom:
        self.range_hz()
        return Zoom(self.low_hz, self.high_hz, points)


_SpanS = Annotated[tuple[float, float], Depends(_span_s)]
Frequencies = Annotated[_Frequencies, Depends()]


@router.get("/motors/{id}/spectrum", dependencies=[limited("analyses")])
def get_spectrum(
    id: Id,
    choice: Choice,
    compare: _Others,
    services: Context,
    frequencies: Frequencies,
    view: View = "spectrum",
    points: _Points = thinning.MOST_POINTS,
) -> Plot[StoredCurve]:
    """One spectrum of the newest waveform that fits, and of each to `compare` that has such a one."""
    return _curves(services, choice.with_others(services, id, compare), view, frequencies.zoom(points))


@router.get("/motors/{id}/waterfall", dependencies=[limited("analyses")])
def get_waterfall(
    id: Id,
    choice: Choice,
    services: Context,
    frequencies: Frequencies,
    start: From = None,
    view: View = "spectrum",
    points: _Points = waterfalls.POINTS,
) -> Plot[StoredCurve]:
    """Spectra of one kind, from `from` to the newest that fits: the strongest, and others evenly spread."""
    last, since = choice.capture(services, id), epoch(start) if start else None
    return waterfall(services, last, since, view, frequencies.zoom(points))


@router.get("/motors/{id}/samples", dependencies=[limited("analyses")])
def get_samples(
    id: Id,
    choice: Choice,
    compare: _Others,
    services: Context,
    span_s: _SpanS,
    points: _Points = thinning.MOST_POINTS,
) -> Plot[StoredSamples]:
    """The samples of each phase of the newest waveform that fits, and of those to `compare`."""
    return Plot(
        items=[
            StoredSamples(**dict(phase), waveform=view)
            for view, waveform in _loaded(services, choice.with_others(services, id, compare))
            for phase in samples.between(waveform, *span_s, points)
        ]
    )


@router.get("/motors/{id}/spectrogram", dependencies=[limited("analyses")])
def get_spectrogram(
    id: Id, choice: Choice, services: Context, span_s: _SpanS, frequencies: Frequencies
) -> Spectrogram:
    """The spectrogram of the newest waveform that fits."""
    ((_, waveform),) = _loaded(services, [choice.capture(services, id)])
    if found := spectrogram(waveform, span_s, frequencies.range_hz()):
        return found
    raise NotFoundError("This waveform is too short for a spectrogram.")


@router.post("/recordings/spectrum", openapi_extra=FILE_BODY)
def spectrum_of_recording(
    recording: Recording,
    frequencies: Frequencies,
    track: _Track = 0,
    view: View = "spectrum",
    points: _Points = thinning.MOST_POINTS,
) -> Plot[Curve]:
    """One spectrum of a file. Nothing is stored."""
    zoom = frequencies.zoom(points)
    waveform = uploaded_track(recording.name, recording.file, recording.hints, track)
    return Plot(items=[Analyser(waveform, recording.nameplate()).curve(view, zoom)])


@router.post("/recordings/samples", openapi_extra=FILE_BODY)
def samples_of_recording(
    recording: Recording, span_s: _SpanS, track: _Track = 0, points: _Points = thinning.MOST_POINTS
) -> Plot[Samples]:
    """The samples of a file. Nothing is stored."""
    waveform = uploaded_track(recording.name, recording.file, recording.hints, track)
    return Plot(items=samples.between(waveform, *span_s, points))


def waterfall(
    services: Context, last: Capture, start: float | None, view: View, zoom: Zoom
) -> Plot[StoredCurve]:
    with services.database.snapshot() as db:
        picked = [one for one in waterfalls.rows(db, last, start) if view in stored_curves.views(one)]
    if picked and zoom.high_hz is None:  # All reach as high as the fastest needs.
        fastest = max(reversed(picked), key=lambda one: one.rpm or 0)
        (widest,) = stored_curves.curves(services.database, [fastest], view, zoom)
        zoom = zoom._replace(high_hz=widest.range_hz[1])
    return _curves(services, picked, view, zoom)


def _curves(services: Context, chosen: Sequence[Capture], view: View, zoom: Zoom) -> Plot[StoredCurve]:
    able = [one for one in _within_limit(chosen) if view in stored_curves.views(one)]
    curves = stored_curves.curves(services.database, able, view, zoom) if able else []
    return Plot(
        items=[
            StoredCurve.model_construct(**vars(curve), waveform=WaveformView.of(one))
            for one, curve in zip(able, curves, strict=True)
        ]
    )


def _loaded(services: Context, chosen: Sequence[Capture]) -> list[tuple[WaveformView, Waveform]]:
    with services.database.read() as db:
        return [(WaveformView.of(one), waveforms.load(db, one)) for one in _within_limit(chosen)]


def _within_limit(chosen: Sequence[Capture]) -> Sequence[Capture]:
    if sum(one.sample_count for one in chosen) > limits.MAX_PLOTTED_SAMPLES:
        raise InputError(f"compare: together they have more than {limits.MAX_PLOTTED_SAMPLES:,} samples")
    return chosen
