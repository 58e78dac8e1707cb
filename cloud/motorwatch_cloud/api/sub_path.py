"""Serves the application under the sub-path of its public address.

Routes, templates and redirects know only addresses from the root. This takes the sub-path off each request,
unless the proxy has done so, and adds it to each page's links and to each redirect.
"""

import re
from collections.abc import Collection
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Users' text cannot match this, since its quotes are escaped.
_LINK = re.compile(rb"""(\s(?:href|src|action|formaction)=["'])/(?![/>])""")
_ORIGIN = re.compile(r"^https?://[^/]*")


def under_sub_path(app: ASGIApp, sub_path: str, route_paths: Collection[str]) -> ASGIApp:
    """Wrap an application that has these routes.

    They tell the sub-path `/motors` in `/motors/alerts` from the page `/motors/pump-1` without it.
    """
    sections = set(map(_section_of, route_paths))

    async def served(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        path = scope["path"]
        if path == sub_path and path not in route_paths:
            home = f"{sub_path}/?{scope['query_string'].decode('latin-1')}".removesuffix("?")
            return await RedirectResponse(home)(scope, receive, send)
        if path.startswith(f"{sub_path}/") and _section_of(path.removeprefix(sub_path)) in sections:
            raw_path = scope["raw_path"].removeprefix(sub_path.encode())
            scope = {**scope, "path": path.removeprefix(sub_path), "raw_path": raw_path}
        return await app(scope, receive, _adding(sub_path, send))

    return served


def _section_of(path: str) -> str:
    return path.removeprefix("/").partition("/")[0]


def _adding(sub_path: str, send: Send) -> Send:
    held: Message | None = None  # The start of a page, whose length is not known yet.
    page = bytearray()

    async def added(message: Message) -> None:
        nonlocal held
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if location := headers.get("location"):
                headers["location"] = _moved(location, message["status"], sub_path)
            if headers.get("content-type", "").startswith("text/html"):
                held = message
                return
        elif held:
            page.extend(message.get("body", b""))
            if message.get("more_body"):
                return
            message = {**message, "body": _LINK.sub(rb"\1%s/" % sub_path.encode(), page)}
            MutableHeaders(scope=held)["content-length"] = str(len(message["body"]))
            await send(held)
        await send(message)

    return added


def _moved(location: str, status: int, sub_path: str) -> str:
    if status == HTTPStatus.TEMPORARY_REDIRECT:
        # The router drops a last slash in this way, and names the host and the scheme that the proxy used.
        location = _ORIGIN.sub("", location)
    return sub_path + location if location.startswith("/") else location
