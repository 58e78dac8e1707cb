"""Numbers, times and codes as people say them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from motorwatch_cloud.analysis.captures import Capture
from motorwatch_cloud.analysis.series_limits import Levels
from motorwatch_cloud.plant.own_limits import unit_of_limit
from motorwatch_cloud.series.meanings import Series
from motorwatch_core.data import display
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.data.times import iso as iso
from motorwatch_core.plant.own_limits import Limit
from motorwatch_core.plant.points import spoken
from motorwatch_models.findings.wording import axis_in_words
from motorwatch_models.findings.wording import span as span

STALE_S = HOUR_S  # An older reading does not pass for the present one.
_LABELS = {
    "fault": "Known fault",
    "cannot_assess": "Not assessed",
    "acoustic": "Sound",
    "commented": "Comment",
    "assignee": "Assigned",
    "cause": "Real cause",
    "unshelved": "Back from the shelf",
    "in_service": "Back in service",
    "renamed": "Fault named more exactly",
    "escalated": "Became critical",
    "eased": "Eased to a warning",
    "worsened": "Became clearly worse",
    "imported": "Came from old data",
    "continued": "Went on in new data",
    "rejudged": "Judged again, by changed settings",
    "not_heard": "Not heard yet",
    "active": "New",
    "unstorable": "Cannot be stored",
    "acceleration_peak": "Peak acceleration",
    "acceleration_below_1khz": "Acceleration below 1 kHz",
    "acceleration_1_to_4khz": "Acceleration, 1 to 4 kHz",
    "acceleration_above_4khz": "Acceleration above 4 kHz",
    "vibration_1x": "Vibration at 1×",
    "vibration_2x": "Vibration at 2×",
    "uncalibrated_rms": "Uncalibrated RMS",
    "same_id": "Shared id, nothing dropped",
    "ca_certificate": "CA certificate",
    "url": "URL",
    "esphome": "ESPHome",
    "chirpstack": "ChirpStack",
    "the_things_stack": "The Things Stack",
}
LEVEL_NAMES = ("warning", "critical", "low_warning", "low_critical")
_SUBJECTS = {"outage": "Several nodes", "server": "Motorwatch itself"}  # Their ids mean nothing to people.


def label(code: str) -> str:
    plain = spoken(code)
    return _LABELS.get(code, plain[:1].upper() + plain[1:])


def number(value: float | None) -> str:
    if value is None:
        return "\N{EN DASH}"
    return (f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")


def amount(value: float | None, unit: str, difference: bool = False) -> str:
    """Return a number with its unit, in the reader's units."""
    shown = "" if value is None else display.shown(unit, difference).unit
    return f"{number(display.value(value, unit, difference))} {shown}".strip()


def level(value: float, own: bool = True) -> str:
    """A limit of the user's own keeps the digits that were typed."""
    return f"{value:.7g}".replace("-", "−") if own else number(value)


def limit(value: float, unit: str, own: bool = True) -> str:
    """Return a limit with its unit, in the reader's units. A conversion does not show its endless digits."""
    shown = display.value(value, unit)
    return f"{level(value if shown == value else float(f'{shown:.4g}'), own)} {display.unit(unit)}".strip()


def levels(in_force: Levels, unit: str) -> str:
    """Return such words as `warning 95 °C, critical 105 °C (a greased rolling bearing)`."""
    by_source = defaultdict(list)
    for name, one in in_force.items():
        by_source[one.source].append(f"{spoken(name)} {limit(one.value, unit, one.own)}")
    return ", ".join(f"{', '.join(said)} ({display.text(source)})" for source, said in by_source.items())


def own_levels(own: Limit, unit: str | None = None) -> str:
    """Without a unit, it is the one that the limit's name says."""
    unit = unit_of_limit(own.channel) if unit is None else unit
    given = ((name, getattr(own, name)) for name in LEVEL_NAMES)
    return ", ".join(f"{spoken(name)} {limit(one, unit)}" for name, one in given if one is not None)


def subject(kind: str, id: str) -> str:
    """Name what an alert is about, where that is on no one motor."""
    return _SUBJECTS.get(kind) or f"{label(kind)} {id}"


def clock(offset_s: float) -> str:
    return f"{span(abs(offset_s))} {'ahead' if offset_s > 0 else 'behind'}" if offset_s else "Right"


def pace(evidence: Mapping[str, Any], lasted_s: float, short: bool = False) -> str:
    """Say how fast an alert's first figure changes, as of the last evidence."""
    trend, figures = evidence.get("trend"), evidence.get("figures")
    if not trend or not figures:
        return ""
    if trend["direction"] == "steady":
        return "Steady"
    unit = figures[0]["unit"]
    per, days = ("an hour", 1 / 24) if lasted_s < DAY_S else ("a day", 1)
    change = amount(abs(trend["change_per_day"]) * days, unit, difference=True)
    text = f"{label(trend['direction'])} by {change} {per}"
    if trend["days_to_limit"] is None:
        return text
    if short:
        return f"Next limit in about {span(trend['days_to_limit'] * DAY_S)}"
    soonest, latest = (span(bound * DAY_S) for bound in trend["days_to_limit_range"])
    likely = span(trend["days_to_limit"] * DAY_S) + (f" ({soonest} to {latest})" if soonest != latest else "")
    return f"{text}; reaches {amount(trend['next_limit'], unit)} in about {likely}"


def capture(one: Capture) -> str:
    return f"{label(one.channel)} {one.rate_hz / 1000:.3g} kHz" + (", 3 phases" if one.phases == 3 else "")


def not_understood(count: int) -> str:
    return "1 field is not understood." if count == 1 else f"{count} fields are not understood."


def source(one: Series) -> str:
    if one.capture:
        return f"from waveforms of {one.capture}"
    return "" if one.meaning.understood else "not understood"


def series_names(series: Sequence[Series]) -> list[str]:
    """Name each by its point and axis, and by its node or field where those do not tell it apart."""
    names = [[label(one.point), axis_in_words(one.meaning.axis, one.meaning.channel)] for one in series]
    for detail in ("node", "field"):
        details = defaultdict(set)
        for name, one in zip(names, series, strict=True):
            details[*name].add(getattr(one, detail))
        for name, one in zip(names, series, strict=True):
            name.append(getattr(one, detail) if len(details[*name]) > 1 else "")
    return [", ".join(filter(None, name)) for name in names]
