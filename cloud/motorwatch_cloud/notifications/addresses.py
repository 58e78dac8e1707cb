"""Decides whether an address gets the signed webhook or goes through Apprise."""

import re

from motorwatch_cloud.notifications import targets
from motorwatch_cloud.notifications.messages import Sender
from motorwatch_cloud.notifications.webhook import WebhookSender, new_secret
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.data.display import System
from motorwatch_core.errors import InputError

_HIGHEST_PORT = 65_535
# These are addresses that services hand out, and the spelling under which Apprise knows them.
_SPELLINGS = {
    r"^https?://(?:(?:canary|ptb|www)\.)?discord(?:app)?\.com/api/(?:v\d+/)?": "https://discord.com/api/",
    r"^http(s?)://((?:[^/?#@]+\.)?mattermost\.[^?#@]+)/hooks/([a-z0-9]{26})/?$": r"mmost\1://\2/\3",
}
# An address here that Apprise does not know is mistyped or retired. The signed webhook would never work.
_CHAT_HOST = re.compile(
    r"(.+\.)?(discord(app)?\.com|hooks\.slack(-gov)?\.com|chat\.googleapis\.com|webhook\.office\.com)"
)


def url_and_secret(url: str) -> tuple[str, str | None]:
    """Return the URL to keep, and a new signing secret unless Apprise knows the address."""
    import httpx  # Only those who notify pay for loading these.

    from motorwatch_cloud.notifications.through_apprise import service_at

    known = url
    for pattern, spelling in _SPELLINGS.items():
        known = re.sub(pattern, spelling, known, flags=re.IGNORECASE)
    if service_at(known) is not None:
        return known, None
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(
            "url: give a webhook's https:// address, or an Apprise URL such as "
            "mailtos://user:password@mail.example.com?to=team@example.com"
        )
    if not 0 <= (address.port or 0) <= _HIGHEST_PORT:  # The system would take it for another port.
        raise InputError(f"url: a port is a number up to {_HIGHEST_PORT}")
    if _CHAT_HOST.fullmatch(address.host):
        raise InputError(
            f"url: this is no webhook address of {address.host} that Apprise knows. Copy the whole of it. "
            "For Teams, give the address of a workflow's webhook."
        )
    return url, new_secret()


def sender_for(target: StoredRow, services: Services) -> Sender:
    if target.secret:
        return WebhookSender(target.url, target.secret, services.clock)
    from motorwatch_cloud.notifications.through_apprise import AppriseSender

    return AppriseSender(target.url, targets.pages_url(target, services.public_url))


def units_of(target: StoredRow, services: Services) -> System:
    """A program reads a webhook, so that is always metric."""
    return "metric" if target.secret else services.units


def recipients_of(target: StoredRow) -> list[str]:
    """Return those of a mail. Another service's may be as secret as its password."""
    if not target.url.lower().startswith("mailto"):
        return []
    from motorwatch_cloud.notifications.through_apprise import mail_recipients

    return mail_recipients(target.url)
