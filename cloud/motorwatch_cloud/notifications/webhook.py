"""Sends JSON to a webhook, signed as Standard Webhooks lays down."""

import base64
import hashlib
import hmac
import secrets
import socket
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import msgspec

from motorwatch_cloud.notices import Notice
from motorwatch_cloud.notifications.messages import SendError, SentEvent, Text, failure_of
from motorwatch_core.data.times import iso

EVENTS_IN_A_MESSAGE = 200
_TIMEOUT_S = 10  # For each of connecting, writing and reading.
_SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


@cache
def _trusted() -> ssl.SSLContext:
    """Loading the authorities' certificates takes far longer than a send, so it is done once."""
    import httpx

    return httpx.create_ssl_context()


@dataclass(frozen=True)
class WebhookSender:
    url: str
    secret: str
    clock: Callable[[], float]

    def messages(self, events: Sequence[SentEvent]) -> list["_Post"]:
        starts = range(0, len(events), EVENTS_IN_A_MESSAGE)
        return [_Post(self, events[start : start + EVENTS_IN_A_MESSAGE]) for start in starts]

    def send_notice(self, notice: Notice) -> None:
        told = {"id": notice.id, "time": iso(notice.time), "since": iso(notice.since), "why": notice.why}
        kind = "watching" if notice.watching else "not_watching"
        self.post(notice.id, type=kind, events=[], notice=told | {"server": socket.gethostname()})

    def send_test(self) -> None:
        self.post(secrets.token_hex(8), type="test", events=[])

    def send_digest(self, versions: Sequence[Text]) -> None:
        title, text = versions[0]
        self.post(secrets.token_hex(8), type="digest", events=[], digest={"title": title, "text": text})

    def post(self, identity: str, **fields: object) -> None:
        """A message that is sent again has the same `identity`."""
        import httpx  # Only those who notify pay for loading it.

        body = msgspec.json.encode(fields)
        headers = self._headers(identity, body)
        try:
            with httpx.stream(
                "POST", self.url, content=body, headers=headers, timeout=_TIMEOUT_S, verify=_trusted()
            ) as answer:
                if not answer.is_success:
                    why = f"It answered {answer.status_code} {answer.reason_phrase}."
                    after = answer.headers.get("retry-after", "")
                    raise SendError(why, failure_of(answer.status_code), float(after.isdecimal() and after))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise SendError(f"It cannot be reached: {error}", "unavailable") from None
        except httpx.HTTPError as error:
            raise SendError(f"It did not answer: {error}", "unknown") from None

    def _headers(self, identity: str, body: bytes) -> dict[str, str]:
        id = "msg_" + hashlib.sha256(f"{self.secret}{identity}".encode()).hexdigest()[:32]
        key, now = base64.b64decode(self.secret.removeprefix(_SECRET_PREFIX)), int(self.clock())
        signature = base64.b64encode(hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")).decode()
        return {
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{signature}",
        }


@dataclass(frozen=True)
class _Post:
    sender: WebhookSender
    events: Sequence[SentEvent]

    def of(self, events: Sequence[SentEvent]) -> "_Post":
        return replace(self, events=events)

    def send(self) -> None:
        identity = ",".join(str(event.id) for event in self.events)
        events = [msgspec.Raw(event.model_dump_json()) for event in self.events]
        self.sender.post(identity, type="alerts", events=events)
