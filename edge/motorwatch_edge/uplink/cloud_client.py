"""The requests that an edge makes of the cloud."""

import sqlite3
import ssl
from typing import TypeVar
from urllib.parse import urlsplit

import httpx

from motorwatch_core.availability.presence import Presence
from motorwatch_core.errors import InputError, MotorwatchError
from motorwatch_core.plant.settings import Settings
from motorwatch_core.protocol import uplink
from motorwatch_core.protocol.uplink import Answer, Delivery, RelayedPost

Document = TypeVar("Document")

_SILENCE_S = 5  # A start waits this long for a cloud that does not answer.
_TRANSFER_S = 60
_FOR_GOOD = (413, 422)


class CloudError(Exception):
    """The request may work later."""


class RefusedError(CloudError):
    """The cloud will never take this as it is."""


# These failures of the link or of the disk may pass, so the request is made again.
MAY_PASS = (CloudError, MotorwatchError, OSError, sqlite3.Error)


class CloudClient:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/").removesuffix("/api/v1")
        try:
            parts = urlsplit(self.url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
                raise ValueError
            self._http = httpx.Client(
                base_url=self.url + uplink.PATH,
                headers={b"Authorization": f"Bearer {token}".encode()},
                verify=ssl.create_default_context(),
                trust_env=False,  # The token must not go to a proxy.
            )
        except (ValueError, httpx.InvalidURL):
            raise MotorwatchError("--cloud takes http://host:port or https://host:port/sub-path.") from None

    def close(self) -> None:
        self._http.close()

    def deliver(self, delivery: Delivery) -> Answer:
        return self._ask("batches", Answer, uplink.pack(delivery))

    def settings(self, known_revision: str) -> Settings | None:
        """Return the site's settings, or None if they still have that revision."""
        path = f"settings?{httpx.QueryParams(known=known_revision)}"
        settings = self._ask(path, Settings, timeout_s=_SILENCE_S)
        return None if settings.revision == known_revision else settings

    def next_revision(self, known_revision: str, wait: bool) -> str:
        """Say which revision we have taken up, and return the cloud's, with `wait` once it is another."""
        path = f"revision?{httpx.QueryParams(known=known_revision, wait=wait)}"
        return self._ask(path, str, timeout_s=_SILENCE_S + wait * uplink.LONG_POLL_S)

    def next_posts(self, held: list[str]) -> dict[str, RelayedPost]:
        """Return the site's posts by id, once there are others than those that we hold."""
        return self._ask("posts", dict[str, RelayedPost], uplink.pack(held), _SILENCE_S + uplink.LONG_POLL_S)

    def memories(self) -> dict[str, bytes]:
        memories: dict[str, bytes] = {}
        while page := self._ask(f"memories?{httpx.QueryParams(after=[*memories][-1:])}", dict[str, bytes]):
            memories |= page
        return memories

    def presences(self) -> dict[str, Presence]:
        return self._ask("presences", dict[str, Presence], timeout_s=_SILENCE_S)

    def model(self, model: str) -> bytes:
        return self._ask(f"models/{model}", bytes)

    def _ask(
        self, path: str, kind: type[Document], body: bytes | None = None, timeout_s: float = _TRANSFER_S
    ) -> Document:
        if self._http.is_closed:
            raise CloudError("the edge is stopping")
        try:
            answer = self._http.request("POST" if body else "GET", path, content=body, timeout=timeout_s)
            if answer.is_success:
                return uplink.unpack(answer.content, kind)
        except (httpx.HTTPError, InputError) as error:
            raise CloudError(str(error) or type(error).__name__) from None
        ours = answer.headers.get("content-type") == "application/problem+json"
        detail = f"{answer.status_code} {answer.json()['detail'] if ours else answer.reason_phrase}"
        raise (RefusedError if answer.status_code in _FOR_GOOD else CloudError)(detail)
