"""All that needs no session: signing in, and the static files."""

import gzip
import hashlib
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ConfigDict

from motorwatch_cloud.api.context import Context, Viewer
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import sessions
from motorwatch_cloud.web.rendering import PageRoute, query, render

router = APIRouter(route_class=PageRoute)

_STATIC = {one.name: one for one in (files(__package__) / "static").iterdir()}
_STATIC["plotly.min.js"] = files("plotly") / "package_data" / "plotly.min.js"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def own_page(next: str = "/") -> str:
    """Return the page to open after the sign-in, from the root. No address that leads elsewhere is taken."""
    path = re.split("[?#]", next)[0]
    leaves = re.search(r"^//|[\\\x00-\x20]|/\.\.(/|$)", unquote(path).replace(" ", "+"))
    return next if re.fullmatch(r"/[!-~]{0,2000}", next) and not leaves else "/"


Next = Annotated[str, Depends(own_page)]


def sign_in_form(services: Services, next: str, notice: str | None, status: int = 200) -> Response:
    # The provider sends a browser back to the public address, so its cookie must be set there.
    link = services.provider and f"{services.public_url}/sign-in/provider{query(next=next)}"
    return render("sign_in", status, next=next, notice=notice, provider_link=link)


class SignIn(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, str_max_length=1_000)

    token: str


@router.get("/sign-in")
def sign_in_page(request: Request, services: Context, next: Next, code: str | None = None) -> Response:
    invited = sessions.accept(services, code) if code else None
    if invited is None and not (code and sessions.caller(request)):
        return sign_in_form(services, next, code and "That link works only once, and for an hour.")
    response = RedirectResponse("/", 303)
    if invited:
        sessions.begin(request, response, services, invited)
    return response


@router.post("/sign-in", status_code=204)
def sign_in(form: SignIn, request: Request, response: Response, services: Context) -> None:
    sessions.check_own_page(request)
    caller = services.access.identify(form.token)
    if caller is None or not caller.may("viewer"):
        raise HTTPException(403, "This token is not valid for signing in.")
    sessions.begin(request, response, services, caller)


@router.post("/sign-out", status_code=204)
def sign_out(request: Request, response: Response, services: Context, _: Viewer) -> None:
    sessions.end(request, response, services)


@router.get("/static/{name}")
def static(name: str, request: Request) -> Response:
    if name not in _STATIC:
        raise HTTPException(404, "There is no such file.")
    packed, tag = _packed(name)
    headers = {"ETag": tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    kind = _TYPES[Path(name).suffix]
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, headers=headers | {"Content-Encoding": "gzip"}, media_type=kind)
    return Response(gzip.decompress(packed), headers=headers, media_type=kind)


@cache
def _packed(name: str) -> tuple[bytes, str]:
    content = _STATIC[name].read_bytes()
    return gzip.compress(content, 5), f'W/"{hashlib.sha256(content).hexdigest()[:16]}"'
