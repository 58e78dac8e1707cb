"""Plotly figures as plain data. Plotly reads tags in its texts, so users' words are kept out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]

INK, MUTED, HEALTHY, WARNING, CRITICAL = "#1f4e79", "#667085", "#7fae92", "#b45f06", "#c0262d"
ABOVE: Json = {"yref": "paper", "y": 1, "yanchor": "bottom"}
UPRIGHT: Json = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}


@dataclass
class Chart:
    title: str
    unit: str
    data: list[Json]
    layout: Json
    remarks: Sequence[str] = ()
    key: Sequence[tuple[str, str]] = ()  # This has the name and the colour of each line.
    controls: Literal["zoom", "cursor"] | None = None  # With a cursor, it has the buttons for zooming too.


def line(colour: str, **more: Any) -> Json:
    return {"mode": "lines", "line": {"color": colour, "width": 1.3}} | more


def rule(colour: str, dash: str, width: int = 1, **place: Any) -> Json:
    return {"type": "line", "line": {"color": colour, "width": width, "dash": dash}} | place


def note(text: str, colour: str, **place: Any) -> Json:
    return {"text": text, "showarrow": False, "font": {"color": colour, "size": 11}} | place
