"""Puts alerts and notices into words for people."""

import socket
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from motorwatch_cloud.alerts import causes, comments
from motorwatch_cloud.alerts.alerts import OPEN
from motorwatch_cloud.alerts.views import AlertView
from motorwatch_cloud.notices import Notice
from motorwatch_cloud.notifications.messages import SentEvent, Text
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.data import display
from motorwatch_models.findings.wording import in_sentences

# How much is said of each alert: all, its headline and link, or its headline. With `count`, none is named.
Detail = Literal["full", "link", "headline", "count"]

_NEWS = {
    "escalated": "now ",
    "worsened": "clearly worse, ",
    "renamed": "new diagnosis, ",
    "unshelved": "back from the shelf, ",
    "in_service": "back in service, ",
}
_NAMED_SUBJECTS = ("node", "site")  # The ids of the others mean nothing to people.


def of_alerts(events: Sequence[SentEvent], detail: Detail, pages_url: str) -> Text:
    """Each event is of another alert."""
    if len(events) == 1 and detail != "count":
        headline, *rest = _lines(events[0], "full" if detail == "full" else "link")
        return Text(headline, "\n\n".join(rest))
    if detail == "count":
        critical = sum(is_urgent(event) for event in events)
        title = f"{len(events)} more alert{'s' * (len(events) > 1)}, {critical} critical"
        return Text(title, f"{pages_url}/alerts")
    entries = ["\n".join(_lines(event, detail)) for event in events]
    title = f"{len(events)} {'motor alerts' if all(event.alert.motor for event in events) else 'alerts'}"
    if detail == "headline":
        return Text(title, "\n".join([*entries, f"{pages_url}/alerts"]))
    return Text(title, ("\n\n" if detail == "full" else "\n").join(entries))


def of_notice(notice: Notice) -> Text:
    server, since = f"Motorwatch on {socket.gethostname()}", _date(notice.since)
    if notice.watching:
        gap = f"The gap was from {since} to {_date(notice.time)}."
        return Text(f"{server} is watching again", f'{gap} It had said: "{notice.why}"')
    return Text(f"{server} is not watching", f"{notice.why} Since {since}, a fault may go unnoticed.")


def outcome(alert: AlertView, last: StoredRow | None, past: bool) -> str | None:
    """Say what has become of an alert. `last` is the event that gave it its present state."""
    if alert.state == "active" or last is None:
        return None
    if past:
        span = f"from {_date(alert.started_at)} to {_date(alert.ended_at or alert.seen_at)}"
        return f"It was over when its measurements arrived. It lasted {span}."
    if alert.state == "cleared":
        what = "It was cleared by a retirement" if last.kind == "retired" else "It has since cleared"
    else:
        verdict = f", with the verdict {alert.verdict.replace('_', ' ')}" if alert.verdict else ""
        verdict += f" and the real cause {causes.in_words(alert.cause)}" if alert.cause else ""
        what = f"It has since been {alert.state}{f' by {last.actor}' if last.actor else ''}{verdict}"
    return f"{what}. {comments.as_shown(last.comment, is_ours=not last.actor)}".strip()


def subject(alert: AlertView, motor_name: str) -> str:
    """Say what is wrong, and where."""
    if alert.motor:
        return f"{alert.title} on {', '.join(filter(None, (motor_name, alert.place_in_words)))}"
    return f"{alert.title}: {alert.subject}" if alert.subject_kind in _NAMED_SUBJECTS else alert.title


def is_urgent(event: SentEvent) -> bool:
    return event.alert.severity == "critical" and event.alert.state in OPEN


def _lines(event: SentEvent, detail: Detail) -> list[str]:
    alert = event.alert
    if detail != "full":
        return [_headline(event), event.url] if detail == "link" else [_headline(event)]
    remark = event.comment if event.actor is None else None  # A person's comment is of something else.
    evidence = " ".join(filter(None, (alert.evidence["summary"], in_sentences(alert.outlook), remark)))
    lines = (
        _headline(event),
        event.outcome,
        display.text(evidence),
        f"What to check: {alert.advice}",
        event.url,
    )
    return [line for line in lines if line]


def _headline(event: SentEvent) -> str:
    """Apprise escapes a body but not a title, in which Teams would make a link of `[text](address)`."""
    alert = event.alert
    since = "" if alert.state == "active" else ", in the past" if event.past else f", since {alert.state}"
    headline = f"{subject(alert, event.motor_name)} ({_NEWS.get(event.kind, '')}{alert.severity}{since})"
    return " ".join(headline.split()).replace("](", "] (")


def _date(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
