"""Sends mail, chat messages, pushes and SMS through Apprise, within each service's limits."""

import base64
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import apprise
from apprise.conversion import convert_between
from apprise.plugins.email import NotifyEmail

from motorwatch_cloud.notices import Notice
from motorwatch_cloud.notifications import wording
from motorwatch_cloud.notifications.fitting import Fitter, Share
from motorwatch_cloud.notifications.messages import Failure, SendError, SentEvent, Text, failure_of

_TIMEOUT_S = 40
_ROOMY_CHARACTERS = (
    32_768  # This is Apprise's limit for mail. With as much room, every alert is told in full.
)
_TITLE_MARKUP = {
    "text": "\r\n",
    "markdown": "# \r\n",
    "html": "<b></b><br />\r\n",
}  # Where it joins the body.
# Apprise gives a failure's reason only in its log, which nearly all of its services word alike.
_STATUS = re.compile(r"error=(\d{3})\b")
_NO_CONNECTION = re.compile("connection error", re.IGNORECASE)
_MAIL_REASON = "Socket Exception: "  # Other services' lines that begin so may hold their token.
_SMTP_REPLY = re.compile(r"""\((\d{3}), b(['"])(.*?)\2(?:, '[^']*')?\)""")
_REASON_LENGTH = 500

logging.getLogger("apprise").setLevel(logging.DEBUG)  # Only then does it give a mail server's answer.
logging.getLogger("apprise").propagate = False  # It would log each retry, and parts of addresses.


def service_at(url: str) -> apprise.NotifyBase | None:
    """Return Apprise's plugin for a URL of its own, or for a service's native address."""
    asset = apprise.AppriseAsset(app_id="Motorwatch", app_desc="Motorwatch")
    return apprise.Apprise.instantiate(url, asset)


def mail_recipients(url: str) -> list[str]:
    service = service_at(url)
    if not isinstance(service, NotifyEmail):
        return []
    return [*(address for _, address in service.targets), *sorted(service.cc | service.bcc)]


class AppriseSender:
    def __init__(self, url: str, pages_url: str) -> None:
        service = service_at(url)
        if service is None:
            raise SendError("Apprise does not understand its address.", "unavailable")
        self._service, self._format = service, service.resolve_format(apprise.NotifyFormat.TEXT)
        self.fitter = Fitter(self._fits, pages_url)

    def messages(self, events: Sequence[SentEvent]) -> list["_Message"]:
        """Of an alert's events, the newest speaks for all."""
        roomy = not 0 < self._service.body_maxlen < _ROOMY_CHARACTERS
        messages = []
        for share in self.fitter.shares(_newest(events), always_full=roomy):
            alerts = {event.alert.id for event in share.events}
            messages.append(_Message(self, [one for one in events if one.alert.id in alerts], share.detail))
        return messages

    def send_notice(self, notice: Notice) -> None:
        text = self.fitter.shortened(wording.of_notice(notice), "body")
        self.send(text, "success" if notice.watching else "failure")

    def send_test(self) -> None:
        text = Text("Motorwatch test", f"Alerts will arrive here.\n{self.fitter.pages_url}/")
        self.send(self.fitter.shortened(text, "body"), "info")

    def send_digest(self, versions: Sequence[Text]) -> None:
        self.send(
            next(filter(self._fits, versions), None) or self.fitter.shortened(versions[-1], "body"), "info"
        )

    def send(self, text: Text, kind: str) -> None:
        title, body = self._placed(text)
        with apprise.Apprise([self._service]).notify(
            body, title, kind, apprise.NotifyFormat.TEXT, timeout=_TIMEOUT_S, log_level=logging.DEBUG
        ) as result:
            if not result:
                raise _error_of(result, self._service)

    def _placed(self, text: Text) -> Text:
        """A title that is too long for the service is cut, and given whole in the body."""
        most = self._service.title_maxlen
        if not 0 < most < self._size(text.title):
            return text
        title = text.title[:most]
        while title and self._size(title + "...") > most:
            title = title[:-1]
        return Text(title + "...", f"{text.title}\n{text.body}")

    def _fits(self, text: Text) -> bool:
        service, (title, body) = self._service, self._placed(text)
        size, lines = self._size(body), body.count("\n") + 1
        if service.title_maxlen <= 0 or service.overflow_amalgamate_title:
            size += self._size(title) + max(len(_TITLE_MARKUP[self._format.value]), service.overflow_buffer)
            lines += 1
        return not (0 < service.body_maxlen < size or 0 < service.body_max_line_count < lines)

    def _size(self, words: str) -> int:
        """Return the length after escaping. Many services count an emoji as two, as UTF-16 does."""
        converted = convert_between(apprise.NotifyFormat.TEXT, self._format, words)
        sent: str = self._service.dialect_convert(converted, self._format)
        if self._service.maxlen_in_bytes:
            return len(sent.encode(errors="replace"))
        return len(sent.encode("utf-16-le", "replace")) // 2


@dataclass(frozen=True)
class _Message:
    sender: AppriseSender
    events: Sequence[SentEvent]
    detail: wording.Detail

    def of(self, events: Sequence[SentEvent]) -> "_Message":
        return replace(self, events=events)

    def send(self) -> None:
        text = self.sender.fitter.text(Share(_newest(self.events), self.detail))
        self.sender.send(text, "failure" if any(map(wording.is_urgent, self.events)) else "warning")


def _newest(events: Sequence[SentEvent]) -> list[SentEvent]:
    return list({event.alert.id: event for event in events}.values())


def _error_of(result: apprise.AppriseResult, service: apprise.NotifyBase) -> SendError:
    entries = list(result.logs())
    why = " ".join(entry.message for entry in entries if entry.level in ("WARNING", "ERROR"))
    failures: list[Failure] = [failure_of(int(status)) for status in _STATUS.findall(why)]
    is_unavailable = result.timeout_count or _NO_CONNECTION.search(why) or "unavailable" in failures
    if isinstance(service, NotifyEmail):
        why = _with_mail_reason(why, [entry.message for entry in entries], service)
    if is_unavailable:
        return SendError(why or "It did not answer in time.", "unavailable")
    if any(entry.level == "INFO" and entry.message.startswith("Sent ") for entry in entries):
        return SendError(f"Only some of its recipients took it. {why}", "partly")
    return SendError(why or "It gave no reason.", failures[0] if failures else "unknown")


def _with_mail_reason(why: str, logged: Sequence[str], service: NotifyEmail) -> str:
    """A server may quote the login that it refuses, as it was typed or as it was sent."""
    reasons = (line.removeprefix(_MAIL_REASON) for line in logged if line.startswith(_MAIL_REASON))
    reason = " ".join(dict.fromkeys(_SMTP_REPLY.sub(r"\1 \3", one).strip("{}") for one in reasons))
    said = f"{why.rstrip('.')}: {reason}" if why and reason else why or reason
    if password := service.password:
        sent = (
            base64.b64encode(one.encode()).decode() for one in (f"\0{service.user}\0{password}", password)
        )
        for secret in (*sent, repr(password.encode())[2:-1], password):
            said = said.replace(secret, "****")
    return said.replace("\\n", " ")[:_REASON_LENGTH]
