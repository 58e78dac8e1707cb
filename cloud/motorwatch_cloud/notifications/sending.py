"""One message to one target: a signed webhook, or anything that Apprise reaches."""

import base64
import hashlib
import hmac
import re
import secrets
from collections.abc import Sequence

from pydantic import BaseModel

from motorwatch_cloud.alerts.views import StreamEvent
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.errors import InputError, MotorwatchError

_WEBHOOK_TIMEOUT_S = 10  # For each of connecting, writing and reading.
_APPRISE_TIMEOUT_S = 40
_SECRET_PREFIX = "whsec_"
# Chat services whose own https:// addresses Apprise knows. They would not understand our webhook.
_CHAT_HOST = re.compile(
    r"hooks\.slack|\.logic\.azure\.|\.(power|apps)platform\.|^discord\.com$|^chat\.googleapis\."
)
_NEWS = {"escalated": "now ", "unshelved": "back from the shelf, ", "in_service": "back in service, "}


class SendError(MotorwatchError):
    """The target did not take the message."""


class Message(BaseModel):
    type: str
    events: Sequence[StreamEvent]


def secret_for(url: str) -> str | None:
    """Return a new signing secret for a webhook's URL, and None for Apprise's. Any other is refused."""
    import apprise  # Only those who notify pay for loading these.
    import httpx

    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        address = httpx.URL()
    if address.scheme in ("http", "https") and address.host and not _CHAT_HOST.search(address.host):
        return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    if not apprise.Apprise().add([url]):
        raise InputError(
            "url: give a webhook's https:// address, or an Apprise URL such as "
            "mailtos://user:password@mail.example.com?to=team@example.com"
        )
    return None


def send(target: StoredRow, events: Sequence[StreamEvent], now: float) -> None:
    """With no events, it is a test."""
    if target.secret:
        _post(target, Message(type="alerts" if events else "test", events=events), now)
    else:
        _tell(target, events)


def _post(target: StoredRow, message: Message, now: float) -> None:
    """The message is signed as Standard Webhooks lays down."""
    import httpx

    body = message.model_dump_json().encode()
    identity = ",".join(str(event.id) for event in message.events) or secrets.token_hex(8)
    id = "msg_" + hashlib.sha256(f"{target.secret}{identity}".encode()).hexdigest()[:32]
    key = base64.b64decode(target.secret.removeprefix(_SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{id}.{int(now)}.".encode() + body, "sha256")).decode()
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now)),
        "webhook-signature": f"v1,{signature}",
    }
    try:
        with httpx.stream(
            "POST", target.url, content=body, headers=headers, timeout=_WEBHOOK_TIMEOUT_S
        ) as answer:
            if not answer.is_success:
                raise SendError(f"It answered {answer.status_code} {answer.reason_phrase}.")
    except httpx.HTTPError as error:
        raise SendError(f"It cannot be reached: {error}") from None


def _tell(target: StoredRow, events: Sequence[StreamEvent]) -> None:
    import apprise

    title, body = _words(events, target.pages_url)
    critical = any(event.alert.severity == "critical" for event in events)
    kind = "failure" if critical else "warning" if events else "info"
    sender = apprise.Apprise([target.url], apprise.AppriseAsset(app_id="Motorwatch", app_desc="Motorwatch"))
    with sender.notify(body, title, kind, apprise.NotifyFormat.TEXT, timeout=_APPRISE_TIMEOUT_S) as result:
        if not result:
            raise SendError(
                " ".join(entry.message for entry in result.logs()) or "It did not answer in time."
            )


def _words(events: Sequence[StreamEvent], pages_url: str) -> tuple[str, str]:
    if not events:
        return "Motorwatch test", f"Alerts will arrive here.\n{pages_url}/"
    newest = {event.alert.id: event for event in events}.values()
    worst_first = sorted(newest, key=lambda event: event.alert.severity != "critical")
    lines = [_headline(event) for event in worst_first]
    if len(lines) > 1:
        return f"{len(lines)} motor alerts", "\n".join([f"{pages_url}/alerts", "", *lines])
    alert = worst_first[0].alert
    paragraphs = alert.evidence["summary"], f"What to check: {alert.advice}", f"{pages_url}/alerts/{alert.id}"
    return lines[0], "\n\n".join(paragraphs)


def _headline(event: StreamEvent) -> str:
    """Apprise escapes a body but not a title, in which Teams would make a link of `[text](address)`."""
    alert = event.alert
    motor = ", ".join(filter(None, (" ".join(event.motor_name.split()), alert.place_in_words)))
    over = ", since cleared" if alert.state == "cleared" else ""
    headline = f"{alert.title} on {motor} ({_NEWS.get(event.kind, '')}{alert.severity}{over})"
    return headline.replace("](", "] (")
