"""Plotly figures as plain data. Plotly reads tags in its texts, so users' words are kept out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from motorwatch_cloud.analysis import spectra
from motorwatch_cloud.analysis.spectra import Curve, Spectrogram, View
from motorwatch_cloud.api.routes.alerts import AlertView
from motorwatch_cloud.availability.motor_status import MotorView
from motorwatch_cloud.series.rollups import Point
from motorwatch_cloud.web import words
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL, unit_of
from motorwatch_models.detectors.limits import iso_zones, upper_limits

Json = dict[str, Any]

INK, MUTED, HEALTHY, WARNING, CRITICAL = "#1f4e79", "#667085", "#7fae92", "#b45f06", "#c0262d"
_GAP_STEPS = 4  # A pause this many times the usual one breaks the line.
_FEW_POINTS = 50  # So few are each drawn as a dot.
_LIMITS = (("warning", WARNING, "top"), ("critical", CRITICAL, "bottom"))
_ABOVE: Json = {"yref": "paper", "y": 1, "yanchor": "bottom"}
_BESIDE: Json = {"yref": "paper", "y": 1, "yanchor": "top", "xanchor": "left", "xshift": 1}
_UPRIGHT: Json = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
_ACROSS: Json = {"xref": "paper", "x0": 0, "x1": 1}
_RESOLVED_STEPS = 10  # Sidebands that are closer lie in their line's skirt, and are not marked.
_SUPPLY_SHOWN_S = 0.1  # At first; a double click shows the rest.
_DEPTH_DB = 100  # Of a logarithmic spectrum.
_TITLES = {"envelope": "Envelope spectrum", "velocity": "Velocity spectrum", "spectrum": "Spectrum"}


@dataclass
class Chart:
    title: str
    unit: str
    data: list[Json]
    layout: Json


def trend(channel: str, points: Sequence[Point], motor: MotorView, alerts: Sequence[AlertView]) -> Chart:
    step_s = median([b.time - a.time for a, b in pairwise(points)] or [0])
    rows: list[Sequence[float | None]] = []
    for point, after in pairwise([*points, points[-1]]):
        rows.append([round(point.time * 1000), float(f"{point.mean:.6g}"), point.min, point.max])
        if after.time - point.time > _GAP_STEPS * step_s:
            rows.append([round(point.time * 1000), None, None, None])
    x, mean, least, most = zip(*rows, strict=True)
    spread = {
        "x": [time for time in x for _ in range(3)],
        "y": [value for pair in zip(least, most, strict=True) for value in (*pair, None)],
    }
    dots = "lines+markers" if len(points) < _FEW_POINTS else "lines"
    data = [_line("#b9cde0", hoverinfo="skip", **spread), _line(INK, x=x, y=mean, mode=dots, name="")]
    layout: Json = _levels(channel, points, motor) | {"xaxis": {"type": "date"}}
    for alert in alerts:
        if points[0].time <= alert.raised_at <= points[-1].time + step_s:
            colour, at = CRITICAL if alert.severity == "critical" else WARNING, alert.raised_at * 1000
            layout["shapes"].append(_rule(colour, "solid", x0=at, x1=at, **_UPRIGHT))
            layout["annotations"].append(_note("▼", colour, x=at, hovertext=alert.title, **_ABOVE))
    return Chart(words.label(channel), unit_of(channel), data, layout)


def _levels(channel: str, points: Sequence[Point], motor: MotorView) -> Json:
    """The baseline, the limits and the ISO zones, on a scale that a single glitch does not stretch."""
    limits = upper_limits(motor).get(channel, ())
    normal = [bound for bound in motor.normal.get(channel, []) if bound is not None]
    usual = [median(point.min for point in points), median(point.max for point in points)]
    seen = [*(point.mean for point in points), *usual, *normal, *limits[:1]]
    margin = 0.12 * (max(seen) - min(seen)) or 1
    low, high = 0 if channel == "vibration" else min(seen) - margin, max(seen) + margin
    shapes, notes = [], []
    if len(normal) == 2:
        shapes.append(
            {"y0": normal[0], "y1": normal[1], "fillcolor": "#e4f0e8", "line": {"width": 0}, "layer": "below"}
            | _ACROSS
        )
    for limit, (name, colour, side) in zip(limits, _LIMITS, strict=False):
        shapes.append(_rule(colour, "dash", y0=limit, y1=limit, **_ACROSS))
        if limit < high:
            place = {"xref": "paper", "x": 0, "y": limit, "xanchor": "left", "yanchor": side}
            notes.append(_note(f"{name} {words.number(limit)}", colour, **place))
    if channel == "vibration":
        zones = iso_zones(motor)
        shapes.append(_rule(MUTED, "dot", y0=zones.a_b, y1=zones.a_b, **_ACROSS))
        bounds = [min(high, bound) for bound in (0, zones.a_b, zones.b_c, zones.c_d, high)]
        for zone, (bottom, top) in zip("ABCD", pairwise(bounds), strict=True):
            if bottom < top:
                notes.append(_note(zone, MUTED, xref="paper", x=1, y=(bottom + top) / 2, xanchor="left"))
    return {"yaxis": {"range": [low, high]}, "shapes": shapes, "annotations": notes}


def spectrum(view: View, curve: Curve, reference: Curve | None, found_hz: Sequence[float] = ()) -> Chart:
    """`found_hz` are the lines that a finding rests on."""
    if len(found_hz) > 1 and max(found_hz) - min(found_hz) < _RESOLVED_STEPS * curve.step_hz:
        found_hz = ()
    both = [(one, colour) for one, colour in ((curve, INK), (reference, HEALTHY)) if one]
    data = [_line(colour, dx=one.step_hz, x0=0, y=one.values, name="") for one, colour in both]
    top_hz = curve.step_hz * len(curve.values)
    span_hz = [0, top_hz]
    highest = max(max(one.values) for one, _ in both) or 1
    layout: Json = {"shapes": [], "annotations": [], "yaxis": {"range": [0, 1.3 * highest]}}
    if view == "spectrum":
        top = np.log10(highest)
        floor = max(top - _DEPTH_DB / 20, np.log10(np.quantile(curve.values, 0.05) or 1e-12))
        layout["yaxis"] = {"type": "log", "range": [floor, top + 0.2], "dtick": 1, "exponentformat": "power"}
        if found_hz:
            reach_hz = 1.5 * (max(found_hz) - min(found_hz)) or top_hz / 10
            span_hz = [max(0, min(found_hz) - reach_hz), max(found_hz) + reach_hz]
            data.reverse()
    elif view == "velocity" and curve.lines:
        span_hz = [0, min(top_hz, 10.5 * curve.lines[0].hz)]
    elif found_hz:
        span_hz = [0, min(top_hz, 1.15 * max(*found_hz, *(line.hz for line in curve.lines)))]
    for line in curve.lines:
        if line.hz < top_hz:
            layout["shapes"].append(_rule(MUTED, "dot", x0=line.hz, x1=line.hz, **_UPRIGHT))
            layout["annotations"].append(
                _note(line.name, MUTED, x=line.hz, textangle=-90 * (view == "envelope"), **_BESIDE)
            )
    for number, hz in enumerate(found_hz):
        if hz < top_hz:
            layout["shapes"].append(_rule("rgba(192,38,45,.22)", "solid", 9, x0=hz, x1=hz, **_UPRIGHT))
            if number == 0 or view == "spectrum":  # The others are its harmonics.
                layout["annotations"].append(_note(f"<b>{hz:.4g} Hz</b>", CRITICAL, x=hz, **_ABOVE))
    layout["xaxis"] = {"range": span_hz, "ticksuffix": " Hz"}
    return Chart(_TITLES[view], curve.unit, data, layout)


def waveform(one: Waveform) -> Chart:
    """Of a long one, the highest and the lowest sample of each stretch, so that no impact is lost."""
    data = []
    for phase, colour in zip(spectra.shown(one).T, (INK, WARNING, MUTED), strict=False):
        values, step = phase, 1.0
        if len(phase) > 2 * spectra.MOST_POINTS:
            (highs, joined), (lows, _) = (
                spectra.peaks(side, spectra.MOST_POINTS) for side in (phase, -phase)
            )
            values, step = np.column_stack([highs, -lows]).ravel(), joined / 2
        data.append(_line(colour, x0=0, dx=step / one.rate_hz, y=spectra.brief(values), name=""))
    cycles = {"range": [0, _SUPPLY_SHOWN_S]} if one.channel in ELECTRICAL else {}
    return Chart("Waveform", one.unit, data, {"xaxis": {"ticksuffix": " s"} | cycles})


def spectrogram(one: Spectrogram) -> Chart:
    steps = {"x0": one.step_s, "dx": one.step_s, "y0": 0, "dy": one.step_hz}
    colours = {"colorscale": [[0, "#fff"], [0.5, "#7fa6c9"], [1, "#0b2540"]], "zmin": -70, "zmax": 0}
    bar = {"colorbar": {"thickness": 8, "outlinewidth": 0, "ticksuffix": " dB"}, "name": ""}
    data = [{"type": "heatmap", "z": one.levels_db} | steps | colours | bar]
    return Chart("Spectrogram", "Hz", data, {"xaxis": {"ticksuffix": " s"}, "hovermode": "closest"})


def _line(colour: str, **more: Any) -> Json:
    return {"mode": "lines", "line": {"color": colour, "width": 1.3}} | more


def _rule(colour: str, dash: str, width: int = 1, **place: Any) -> Json:
    return {"type": "line", "line": {"color": colour, "width": width, "dash": dash}} | place


def _note(text: str, colour: str, **place: Any) -> Json:
    return {"text": text, "showarrow": False, "font": {"color": colour, "size": 11}} | place
