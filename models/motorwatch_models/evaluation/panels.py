"""The report's charts, as Plotly figures in plain data."""

import html
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from motorwatch_models.evaluation.exam import AbsentError, Exam
from motorwatch_models.signal import Array

Json = dict[str, Any]
Drawn = tuple[list[Json], str]  # Figures, and their caption.

NOISE_DB: list[float | None] = [None, 10, 2, 0, -2, -6, -10]  # From 2 down, the IInception paper's.
_MAP_POINTS = 1000  # t-SNE takes a few seconds for so many,
_FEWEST_MAP_POINTS = 10  # and shows nothing for fewer.
_CURVE_POINTS = 500  # More than a chart has pixels for.
_SHARES: Json = {"range": [-0.02, 1.02], "tickformat": ".0%", "hoverformat": ".1%"}
_COLOURS = (
    *("#1f4e79", "#e69f00", "#009e73", "#d55e00", "#56b4e9"),
    *("#cc79a7", "#6941c6", "#8c6d31", "#101828", "#98a2b3"),
)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")


@dataclass(frozen=True)
class Panel:
    title: str
    figures: list[Json]
    text: str  # The caption; with no figures, the reason.


def panels(exam: Exam) -> list[Panel]:
    drawn = []
    for title, draw in _PANELS.items():
        try:
            drawn.append(Panel(title, *draw(exam)))
        except AbsentError as reason:
            drawn.append(Panel(title, [], str(reason)))
    return drawn


def _curves(exam: Exam) -> Drawn:
    curves, told = exam.curves()
    roc, precision = [], []
    for label, curve in curves.items():
        way = curve.recall + curve.false_share
        kept = np.unique(np.searchsorted(way, np.linspace(0, 2, _CURVE_POINTS)).clip(max=len(way) - 1))
        colour, recall = _colour(exam, label), curve.recall[kept]
        roc.append(_line(f"{label}: area {curve.roc_area:.3f}", curve.false_share[kept], recall, colour))
        name = f"{label}: AP {curve.average_precision:.3f}"
        precision.append(_line(name, recall, curve.precision[kept], colour, shape="vh"))
    return [
        _figure(roc, _axis("False positives", **_SHARES), _axis("Recall", **_SHARES)),
        _figure(precision, _axis("Recall", **_SHARES), _axis("Precision", **_SHARES)),
    ], f"{told} AP is the average precision."


def _training(exam: Exam) -> Drawn:
    epochs, best, told = exam.epochs()
    numbers = np.arange(len(epochs)) + 1
    kept = {"type": "line", "x0": best, "x1": best, "yref": "paper", "y0": 0, "y1": 1}
    figures = []
    for field, axis in (
        ("accuracy", _axis("Accuracy", **_SHARES)),
        ("loss", _axis("Loss", rangemode="tozero")),
    ):
        lines = [
            _line(name, numbers, np.array([getattr(epoch, prefix + field) for epoch in epochs]), colour)
            | {"mode": "lines+markers"}
            for name, prefix, colour in (
                ("training", "", _COLOURS[0]),
                ("validation", "validation_", _COLOURS[1]),
            )
        ]
        across = _axis("Epoch", dtick=-(-len(epochs) // 10))
        figures.append(_figure(lines, across, axis, shapes=[kept | {"line": {"dash": "dot", "width": 1}}]))
    return figures, f"{told} The dotted line is epoch {best}, whose weights were kept."


def _map(exam: Exam) -> Drawn:
    labels, rows, told = exam.features(_MAP_POINTS)
    if len(np.unique(rows, axis=0)) < _FEWEST_MAP_POINTS or rows.shape[1] < 2:
        raise AbsentError(f"A map takes at least {_FEWEST_MAP_POINTS} examples that the model tells apart.")
    if not find_spec("sklearn"):
        raise AbsentError("t-SNE needs scikit-learn, which is not installed: pip install scikit-learn")
    from sklearn.manifold import TSNE

    places = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, random_state=0).fit_transform(rows)
    dots = []
    for at, label in enumerate(sorted(set(labels))):
        x, y = places[np.array(labels) == label].T
        marker = {"color": _colour(exam, label), "symbol": _SYMBOLS[at % len(_SYMBOLS)], "opacity": 0.75}
        dots.append(_line(label, x, y, "") | {"mode": "markers", "marker": marker, "hoverinfo": "name"})
    bare = _axis("", showticklabels=False, showgrid=False)
    return [_figure(dots, bare, bare)], f"{told} Neighbours look alike to it; longer distances mean little."


def _noise(exam: Exam) -> Drawn:
    accuracies, told = exam.accuracies(NOISE_DB)
    line = _line("accuracy", np.arange(len(NOISE_DB)), np.array(accuracies), _COLOURS[0])
    line |= {"mode": "lines+markers+text", "texttemplate": "%{y:.0%}", "textposition": "top center"}
    names = ["no noise" if level is None else f"{level:g}".replace("-", "−") for level in NOISE_DB]
    across = _axis("Signal-to-noise ratio, dB", tickvals=line["x"], ticktext=names)
    up = _axis("Accuracy", **_SHARES | {"range": [0, 1.1]})
    return [_figure([line], across, up, showlegend=False)], f"White noise is added. {told}"


def _colour(exam: Exam, label: str) -> str:
    """A class keeps its colour from chart to chart."""
    labels = [*sorted(exam.scores["classes"]), label]
    return _COLOURS[labels.index(label) % len(_COLOURS)]


def _line(name: str, x: Array | Any, y: Array, colour: str, **style: str) -> Json:
    """Plotly reads tags in a name, so the user's words are escaped."""
    points = {axis: np.round(np.asarray(values, float), 4).tolist() for axis, values in (("x", x), ("y", y))}
    return points | {
        "name": html.escape(name, quote=False),
        "mode": "lines",
        "line": {"color": colour} | style,
    }


def _axis(title: str, **how: Any) -> Json:
    return {"title": {"text": title}, "zeroline": False, "automargin": True, **how}


def _figure(data: list[Json], across: Json, up: Json, **layout: Any) -> Json:
    legend = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"}
    frame = {"margin": {"l": 10, "r": 10, "t": 10, "b": 10}, "hoverlabel": {"namelength": -1}}
    return {
        "data": data,
        "layout": frame | {"xaxis": across, "yaxis": up, "showlegend": True, "legend": legend} | layout,
    }


_PANELS: dict[str, Callable[[Exam], Drawn]] = {
    "ROC and precision-recall curves": _curves,
    "Training curves": _training,
    "t-SNE of the features": _map,
    "Accuracy against noise": _noise,
}
