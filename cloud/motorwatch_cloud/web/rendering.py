"""Turns a template into a page, and an error into one too."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote, urlencode

import jinja2
import msgspec
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute

from motorwatch_cloud.alerts import causes, comments
from motorwatch_cloud.api.context import Caller, Context, Viewer
from motorwatch_cloud.api.problems import Problem
from motorwatch_cloud.plant.own_limits import scope_in_words
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import cookies, train_words, words
from motorwatch_core.data import display
from motorwatch_core.data.shares import percent
from motorwatch_models.findings import wording

ROWS = 100  # Of a list. More are found by searching, or on the next page.
UNITS_COOKIE = "motorwatch_units"
HEADERS = {
    # Plotly writes styles inline. They can load nothing from outside.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def query(**fields: object) -> str:
    return "?" + urlencode({name: value for name, value in fields.items() if value is not None})


_encode = msgspec.json.Encoder(enc_hook=float).encode  # The hook is for NumPy's numbers.
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"words": words, "query": query, "wording": wording, "train_words": train_words}
_templates.globals |= {"axis_in_words": wording.axis_in_words}
_templates.globals |= {"scope_in_words": scope_in_words, "display": display}
_templates.policies["json.dumps_function"] = lambda value, **_: _encode(value).decode()
_templates.filters |= {
    "cause": causes.in_words,
    "comment": comments.as_shown,
    "reason": comments.reason_as_shown,
    "iso": words.iso,
    "number": words.number,
    "label": words.label,
    "percent": percent,
    "amount": words.amount,
    "segment": partial(quote, safe=""),
}


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status, HEADERS)


@dataclass
class _Visit:
    request: Request
    services: Services
    caller: Caller

    def page(self, template: str, **values: object) -> HTMLResponse:
        shared = {"user": self.caller, "now": self.services.clock(), "path": self.request.url.path}
        return render(template, 200, **shared, may_act=self.caller.may("operator"), **values)


async def _visit(request: Request, services: Context, caller: Viewer) -> _Visit:
    return _Visit(request, services, caller)  # A class as a dependency would be built on another thread.


Visit = Annotated[_Visit, Depends(_visit)]


class PageRoute(APIRoute):
    """A page shows its numbers in its reader's units."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handled(request: Request) -> Response:
            with display.using(_units_of(request)):
                return await handle(request)

        return handled


def _units_of(request: Request) -> display.System:
    """A page that is open asks for its parts in the units that it already shows."""
    services: Services = request.app.state.services
    chosen = request.headers.get("x-units") or cookies.read(request, UNITS_COOKIE)
    return next((one for one in display.SYSTEMS if one == chosen), services.units)


def error_page(request: Request, problem: Problem) -> Response:
    """Answer a browser that has opened an address which fails."""
    if problem.status == 401:
        wanted = f"{quote(request.scope['path'])}?{request.scope['query_string'].decode('latin-1')}"
        return RedirectResponse("/sign-in" + query(next=wanted.removesuffix("?")), 303)
    is_bad_query = problem.status == 422 and request.scope["query_string"]
    plain = "/" + quote(request.scope["path"]).lstrip("/") if is_bad_query else None
    return render("error", problem.status, detail=problem.sentence.replace("`", ""), without_query=plain)
