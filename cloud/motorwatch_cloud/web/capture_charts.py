"""The charts of waveforms and their spectra. Their scripts add the axes' ranges, the marks and the cursor."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from motorwatch_cloud.analysis import samples
from motorwatch_cloud.analysis.marked_lines import View
from motorwatch_cloud.analysis.spectra import OVER_NOISE, Curve, SpeedSource
from motorwatch_cloud.analysis.spectrograms import Spectrogram
from motorwatch_cloud.analysis.thinning import SHOWN_POINTS
from motorwatch_cloud.api.routes.capture_list import WaveformView
from motorwatch_cloud.api.routes.capture_plots import StoredCurve
from motorwatch_cloud.api.routes.captures import Analysis
from motorwatch_cloud.web import words
from motorwatch_cloud.web.charts import HEALTHY, INK, MUTED, WARNING, Chart, Json, line
from motorwatch_cloud.web.rendering import query
from motorwatch_core.data import display
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL
from motorwatch_core.data.units import conversion

OVERLAID = "#a98bd3"  # A capture that a person chose need not be a healthy one.
TITLES: dict[View, str] = {
    "envelope": "Envelope spectrum",
    "velocity": "Velocity spectrum",
    "spectrum": "Spectrum",
    "envelope_amplitude": "Envelope amplitude",
}
_SPEED_SOURCES: dict[SpeedSource | None, str] = {
    "measured": "measured",
    "nameplate": "only from the nameplate",
    "spectrum": "estimated from the spectrum",
    None: "unknown",
}
_PHASES = {"First phase": INK, "Second": WARNING, "Third": MUTED}
_RESOLVED_LINES = 5  # Sidebands that are closer lie in their line's skirt, and are not marked.
_SUPPLY_SHOWN_S = 0.1  # At first.
_CURVE_FACTS = {"rpm", "duration_s", "is_thinned", "range_hz", "reach_hz"}


class Source(NamedTuple):
    """This says where a chart asks for more detail. For an upload, the file is sent again."""

    root: str
    fields: Mapping[str, object]
    is_upload: bool = False

    @classmethod
    def of(cls, first: WaveformView, *others: WaveformView) -> "Source":
        return cls(f"/api/v1{_home(first)}", {"waveform": first.id, "compare": [o.id for o in others]})

    def meta(self, route: str, **fields: object) -> Json:
        asked = urlencode({**self.fields, **fields}, doseq=True)
        return {"source": f"{self.root}/{route}?{asked}", "is_upload": self.is_upload}


def compared(view: View, analysis: Analysis, found_hz: Sequence[float], colour: str = HEALTHY) -> Chart:
    """Return one spectrum of an analysis, with that of its reference if it has one."""
    both = [one for one in (analysis, analysis.reference) if one and view in one.curves]
    source = Source.of(*(one.waveform for one in both))
    return spectrum(view, [one.curves[view] for one in both], source, found_hz, colour)


def spectrum(
    view: View, curves: Sequence[Curve], source: Source, found_hz: Sequence[float] = (), colour: str = HEALTHY
) -> Chart:
    """`found_hz` are the lines that a finding rests on, and `colour` is that of a second curve."""
    first = curves[0]
    if len(found_hz) > 1 and max(found_hz) - min(found_hz) < _RESOLVED_LINES / first.duration_s:
        found_hz = ()
    meta = {
        "module": "spectrum",
        "span_hz": _first_span_hz(view, curves, found_hz),
        "is_log": view == "spectrum",
        "found_hz": list(found_hz),
        "labels_found": view == "spectrum",  # In the others, all but the first are its harmonics.
    }
    return _frequency_chart(
        TITLES[view], first, curves, (INK, colour), meta | source.meta("spectrum", view=view)
    )


def waterfall(view: View, rows: Sequence[StoredCurve]) -> Chart:
    """The marked lines are those of the newest row that has a speed."""
    main = max(range(len(rows)), key=lambda row: (bool(rows[row].rpm), row))
    span_hz = _first_span_hz(view, sorted(rows, key=lambda one: -(one.rpm or 0)), ())
    meta = {"module": "waterfall", "main": main, "span_hz": span_hz, "is_log": False, "found_hz": []}
    meta |= Source.of(*(row.waveform for row in rows)).meta("spectrum", view=view)
    chart = _frequency_chart(f"{TITLES[view]} over time", rows[main], rows, [INK] * len(rows), meta)
    for facts, row in zip(chart.layout["meta"]["curves"], rows, strict=True):
        link = f"{_home(row.waveform)}/waveforms{query(waveform=row.waveform.id)}"
        facts |= {"time": words.iso(row.waveform.time), "link": link}
    return chart


def waveform(chosen: Sequence[Waveform], source: Source) -> Chart:
    """The caption's levels are those of the first, on which any other is overlaid."""
    first, traces, facts = chosen[0], [], []
    unit, level = samples.unit_of(first), samples.Level.of(first)
    for one in chosen:
        colours = _PHASES.values() if one is first else [OVERLAID] * one.phases
        for phase, colour in zip(samples.between(one, most=2 * SHOWN_POINTS), colours, strict=False):
            traces.append(line(colour, x=phase.times_s, y=phase.values, name=""))
            facts.append({"is_thinned": phase.is_thinned} | _scaling(phase.unit, unit))
    whole_s = max(one.duration_s for one in chosen)
    meta = {
        "module": "waveform",
        "curves": facts,
        "whole_s": whole_s,
        "span_s": [0, min(whole_s, _SUPPLY_SHOWN_S) if first.channel in ELECTRICAL else whole_s],
        "step_s": 1 / max(one.rate_hz for one in chosen),
    }
    levels = f"{words.amount(level.rms, unit)} RMS and {words.amount(level.peak, unit)} peak from the mean"
    levels += ", in the highest phase" if first.phases > 1 else ""
    caption, layout = display.unit(unit) or "no unit", {"meta": meta | source.meta("samples")}
    key = list(_PHASES.items()) if first.phases > 1 else []
    return Chart("Waveform", caption, traces, layout, [levels, *_right_axis(facts)], key, "zoom")


def spectrogram(one: Spectrogram, first: Curve, source: Source) -> Chart:
    """`first` is the waveform's plain spectrum."""
    colours = {"colorscale": [[0, "#fff"], [0.5, "#7fa6c9"], [1, "#0b2540"]], "zmin": -70, "zmax": 0}
    bar = {"colorbar": {"thickness": 8, "outlinewidth": 0, "ticksuffix": " dB"}, "name": ""}
    meta = {"module": "spectrogram", "cells": one.model_dump(), "whole_s": first.duration_s}
    meta |= {"reach_hz": first.reach_hz, "rpm": first.rpm} | _scaling(one.unit, one.unit)
    layout = {"meta": meta | source.meta("spectrogram"), "hovermode": "closest"}
    data = [{"type": "heatmap"} | colours | bar]
    return Chart("Spectrogram", "dB below the strongest RMS value", data, layout, controls="zoom")


def _home(one: WaveformView) -> str:
    return f"/motors/{quote(one.motor, safe='')}"


def _frequency_chart(
    title: str, main: Curve, curves: Sequence[Curve], colours: Sequence[str], meta: Json
) -> Chart:
    traces, facts = [], []
    for curve, colour in zip(curves, colours, strict=False):
        traces.append(line(colour, x=curve.frequencies_hz, y=curve.values, name=""))
        scaling = _scaling(curve.unit, main.unit)
        scaling["unit"] = f"{scaling['unit']} {'RMS' * (curve.unit != OVER_NOISE)}".strip()
        facts.append(curve.model_dump(include=_CURVE_FACTS) | scaling)
    meta |= {"curves": facts} | main.model_dump(include={"lines", "other_lines"})
    remarks = [
        _speeds(main, curves),
        f"resolution {words.number(1 / main.duration_s)} Hz",
        *_right_axis(facts),
    ]
    if main.band_hz:
        remarks.insert(0, "of {} to {} Hz".format(*map(words.number, main.band_hz)))
    if main.is_partial:
        remarks.insert(0, f"of the first {words.number(main.duration_s)} s")
    unit = next(own["unit"] for own, curve in zip(facts, curves, strict=True) if curve is main)
    return Chart(title, unit, traces, {"meta": meta}, remarks, controls="cursor")


def _scaling(unit: str, axis_unit: str) -> Json:
    """Say how values are shown. Those that cannot be put in the unit of the left axis get the right one."""
    converted = conversion(unit, axis_unit) if unit or not axis_unit else None
    shown = display.shown(axis_unit if converted else unit)
    scale = shown.scale * (converted[0] if converted else 1)
    return {"unit": shown.unit, "scale": scale, "axis": "y" if converted else "y2"}


def _right_axis(facts: Sequence[Json]) -> list[str]:
    return [f"right axis: {one['unit'] or 'no unit'}" for one in facts if one["axis"] == "y2"][:1]


def _speeds(main: Curve, curves: Sequence[Curve]) -> str:
    said = "speed unknown" if main.rpm is None else f"{main.rpm:.0f} rpm, {_SPEED_SOURCES[main.rpm_source]}"
    doubtful = {one.rpm_source for one in curves} - {main.rpm_source, "measured"}
    return "; ".join([said, *sorted(f"another's speed is {_SPEED_SOURCES[source]}" for source in doubtful)])


def _first_span_hz(view: View, curves: Sequence[Curve], found_hz: Sequence[float]) -> tuple[float, float]:
    """A chart opens on the lines that matter, or else on the usual range."""
    low_hz, top_hz = min(one.range_hz[0] for one in curves), max(one.range_hz[1] for one in curves)
    lines_hz, found_hz = [one.hz for one in curves[0].lines], [hz for hz in found_hz if hz < top_hz]
    highest_hz = max((hz for hz in (*found_hz, *lines_hz) if hz < top_hz), default=top_hz)
    if view == "spectrum" and found_hz:
        reach_hz = 1.5 * (max(found_hz) - min(found_hz)) or top_hz / 10
        low_hz, high_hz = max(0, min(found_hz) - reach_hz), max(found_hz) + reach_hz
    elif view == "velocity" and lines_hz:
        orders, reach_hz = (5.5, 1.5 * max(found_hz)) if found_hz else (10.5, 1.15 * highest_hz)
        high_hz = max(orders * lines_hz[0], reach_hz)
    else:
        high_hz = 1.15 * highest_hz if found_hz else top_hz
    return low_hz if low_hz < min(top_hz, high_hz) else 0, min(top_hz, high_hz)
