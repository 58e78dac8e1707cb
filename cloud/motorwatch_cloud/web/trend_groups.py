"""Sorts a motor's series into charts. Like series with like limits share one, each with a line of its own."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from motorwatch_cloud.analysis.series_limits import Levels, SeriesLimits
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.web.charts import INK
from motorwatch_core.data.quantities import QUANTITIES, WAVEFORM_CHANNELS
from motorwatch_core.plant.indicators import INDICATORS
from motorwatch_core.plant.motor import Nameplate

Section = Literal["main", "indicators", "other"]

COLOURS = (INK, "#1b9aaa", "#8e6bbf", "#7a8b2e", "#c9719f", "#7b8494")  # None of them says "alert".
_OF_BEARINGS = ("acceleration", "acceleration_peak")  # A failing bearing hardly moves the velocity.
LEVELS = (*WAVEFORM_CHANNELS, *_OF_BEARINGS)  # These are the main ones among a waveform's indicators.
_MAIN_CHARTS = 16  # More would make a page slow to draw.
_ORDER = {name: rank for rank, name in enumerate(QUANTITIES | INDICATORS)}


class SeriesGroup(NamedTuple):
    """These series have one channel, unit, kind of source and set of limits, so they can share a chart."""

    series: Sequence[Series]
    # A motor's `normal` goes by field, so it is surely a series' own only if no other has that field.
    unique_fields: Collection[str]
    levels: Levels

    @property
    def has_zones(self) -> bool:
        """The ISO zones would contradict a limit of the user's own."""
        warning = self.levels.get("warning")
        return self.series[0].meaning.channel == "vibration" and warning is not None and not warning.own


def in_sections(
    chosen: Sequence[Series], all_series: Sequence[Series], motor: Nameplate, telling: Collection[Series]
) -> dict[Section, list[SeriesGroup]]:
    """The main section has the indicators that tell of a fault, what is judged, and what no reading gives."""
    sections: dict[Section, list[SeriesGroup]] = {"main": [], "indicators": [], "other": []}
    judged = [one for one in all_series if not one.capture and one.meaning.role != "recorded"]
    sent = {(one.point, one.meaning.channel) for one in judged}

    def is_main(one: Series) -> bool:
        if not one.capture:
            return one.meaning.role != "recorded"
        level = "vibration" if one.meaning.channel in _OF_BEARINGS else one.meaning.channel
        is_missing = sent.isdisjoint({(one.point, level), (one.point, one.meaning.channel)})
        return one in telling or (one.meaning.channel in LEVELS and is_missing)

    groups = grouped(chosen, all_series, motor)
    for group in sorted(groups, key=lambda group: not any(one in telling for one in group.series)):
        is_wanted = any(map(is_main, group.series)) or any(level.own for level in group.levels.values())
        section: Section = "indicators" if group.series[0].capture else "other"
        sections["main" if is_wanted and len(sections["main"]) < _MAIN_CHARTS else section].append(group)
    return sections


def grouped(chosen: Sequence[Series], all_series: Sequence[Series], motor: Nameplate) -> list[SeriesGroup]:
    uses = Counter(one.field for one in all_series if not one.capture)
    unique_fields = {field for field, count in uses.items() if count == 1}
    limits, alike = SeriesLimits(motor), defaultdict(list)
    for one in sorted(chosen, key=lambda one: (one.point, one.meaning.axis or "", one.node, one.field)):
        meaning = one.meaning
        kind = meaning.channel, one.capture, meaning.channel_unit, meaning.role == "recorded"
        levels = tuple(limits.of(one.point, one.field, meaning).items())
        alike[(not meaning.understood, _ORDER.get(meaning.channel, len(_ORDER)), *kind), levels].append(one)
    size = len(COLOURS)
    return [
        SeriesGroup(own[at : at + size], unique_fields, dict(levels))
        for (_, levels), own in sorted(alike.items(), key=lambda item: item[0][0])
        for at in range(0, len(own), size)
    ]
