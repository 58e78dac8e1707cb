"""The rows of links by which a page of waveforms goes to another point, axis or kind of capture."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from motorwatch_cloud.analysis.captures import Capture, id_of
from motorwatch_cloud.web import words
from motorwatch_models.findings.wording import axis_in_words


class Option(NamedTuple):
    name: str
    capture: Capture
    is_shown: bool

    @property
    def id(self) -> str:
        return id_of(self.capture)


def rows(shown: Capture, kinds: Sequence[Capture]) -> dict[str, list[Option]]:
    """Each option leads to the capture that is otherwise most like the one shown."""
    here = [one for one in kinds if one.point == shown.point]
    axes = [one for one in here if one.channel == shown.channel]
    sorts = [one for one in here if one.channel != shown.channel or one.axis == shown.axis]
    found = {
        "Point": _options(shown, kinds, lambda one: words.label(one.point)),
        "Kind": _options(shown, sorts, words.capture),
        "Axis": _options(
            shown, axes, lambda one: words.label(axis_in_words(one.axis, one.channel) or "none")
        ),
    }
    return {title: options for title, options in found.items() if len(options) > 1 or title != "Axis"}


def _options(shown: Capture, captures: Sequence[Capture], name_of: Callable[[Capture], str]) -> list[Option]:
    def unlikeness(one: Capture) -> tuple[bool, bool, bool, float]:
        rate_gap_hz = abs(one.rate_hz - shown.rate_hz)
        return one.channel != shown.channel, one.axis != shown.axis, one.phases != shown.phases, rate_gap_hz

    if not captures:
        return []
    current = name_of(min(captures, key=lambda one: (one.point != shown.point, unlikeness(one))))
    return [
        Option(name, min((one for one in captures if name_of(one) == name), key=unlikeness), name == current)
        for name in dict.fromkeys(map(name_of, captures))
    ]
