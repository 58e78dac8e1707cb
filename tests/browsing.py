"""What tests do in a real browser."""

from contextlib import contextmanager
from typing import NamedTuple

from playwright.sync_api import expect

PATIENCE_MS = 60_000
PHONE_PX = 390
expect.set_options(timeout=PATIENCE_MS)


class Site(NamedTuple):
    """Where the pages are, and a token that signs in there."""

    url: str
    token: str


class Questions:
    """A tab gives these answers, each True for yes, to the questions that its pages ask."""

    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []


@contextmanager
def tab(chromium, served, width=1280, questions=None, mistakes=False, **device):
    """Fails on a console error, a request to anywhere else, or a dialog that `questions` does not await.

    With `mistakes`, a form may be refused for what was typed in it.
    """
    troubles = []

    def on_console(line):
        is_a_question = questions and "status of 409" in line.text
        if line.type == "error" and not is_a_question and not (mistakes and "status of 422" in line.text):
            troubles.append(line.text)

    def on_dialog(dialog):
        is_awaited = questions and questions.answers
        (questions.asked if is_awaited else troubles).append(dialog.message)
        dialog.accept() if is_awaited and questions.answers.pop(0) else dialog.dismiss()

    viewport = {"width": width, "height": 800}
    with chromium.new_context(base_url=served.url, viewport=viewport, **device) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", on_dialog)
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
