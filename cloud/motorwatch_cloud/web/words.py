"""Numbers, times and codes as people say them."""

from dataclasses import asdict
from typing import Any

from motorwatch_cloud.api.routes.alerts import AlertView
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.data.times import iso as iso
from motorwatch_core.plant.motor import End, Nameplate

STALE_S = HOUR_S  # An older reading does not pass for the present one.
_LABELS = {
    "fault": "Known fault",
    "cannot_assess": "Not assessed",
    "non_drive_end": "Non-drive end",
    "acoustic": "Sound",
    "commented": "Comment",
    "assignee": "Assigned",
    "unshelved": "Back from the shelf",
    "in_service": "Back in service",
    "renamed": "Fault named more exactly",
    "escalated": "Became critical",
    "active": "New",
    "same_id": "Shared id, nothing dropped",
}
_SPANS = ((2 * DAY_S, DAY_S, "days"), (2 * HOUR_S, HOUR_S, "h"), (120, 60, "min"), (0, 1, "s"))


def label(code: str) -> str:
    plain = code.replace("_", " ")
    return _LABELS.get(code, plain[:1].upper() + plain[1:])


def number(value: float | None) -> str:
    if value is None:
        return "\N{EN DASH}"
    return (f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")


def span(seconds: float) -> str:
    seconds = max(seconds, 0)
    return next(f"{seconds / size:.0f} {unit}" for least, size, unit in _SPANS if seconds >= least)


def pace(alert: AlertView, short: bool = False) -> str:
    """How fast its first figure changes, as of the last evidence."""
    trend, figures = alert.evidence.get("trend"), alert.evidence.get("figures")
    if not trend or not figures:
        return ""
    if trend["direction"] == "steady":
        return "Steady"
    unit = figures[0]["unit"]
    per, days = ("an hour", 1 / 24) if alert.seen_at - alert.started_at < DAY_S else ("a day", 1)
    text = f"{label(trend['direction'])} by {number(abs(trend['change_per_day']) * days)} {unit} {per}"
    if trend["days_to_limit"] is None:
        return text
    if short:
        return f"Next limit in about {span(trend['days_to_limit'] * DAY_S)}"
    soonest, latest = (span(bound * DAY_S) for bound in trend["days_to_limit_range"])
    likely = span(trend["days_to_limit"] * DAY_S) + (f" ({soonest} to {latest})" if soonest != latest else "")
    return f"{text}; reaches {number(trend['next_limit'])} {unit} in about {likely}"


def bearing(motor: Nameplate, end: End) -> str:
    """As it can be typed."""
    given = motor.bearings.get(end)
    if isinstance(given, str):
        return given
    orders = motor.orders(end)
    return ", ".join(f"{name}={order:.4g}" for name, order in asdict(orders).items()) if orders else ""


def capture(one: Any) -> str:
    phases = ", 3 phases" if one.phases == 3 else ""
    end = ", non-drive end" if one.end == "non_drive_end" else ""
    return f"{label(one.channel)} {one.rate_hz / 1000:.3g} kHz{phases}{end}"
