"""What tests do in a real browser."""

from contextlib import contextmanager
from typing import NamedTuple

from playwright.sync_api import expect

PATIENCE_MS = 90_000
PHONE_PX = 390
expect.set_options(timeout=PATIENCE_MS)


class Site(NamedTuple):
    """Where the pages are, and a token that signs in there."""

    url: str
    token: str


@contextmanager
def tab(chromium, served, width=1280, **device):
    """Fails on a console error, a dialog that a script opens, or a request to anywhere else."""
    troubles = []
    viewport = {"width": width, "height": 800}
    with chromium.new_context(base_url=served.url, viewport=viewport, **device) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and troubles.append(line.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(f"{served.url}/") or troubles.append(sent.url))
        yield page
    assert troubles == []


def sign_in(page, served, path):
    page.goto(path)
    page.get_by_label("Token").fill(served.token)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(path)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
