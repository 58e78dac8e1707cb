"""The two addresses at which an edge can be watched."""

import secrets
from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route


def routes(trouble: Callable[[], str | None], token: str) -> list[BaseRoute]:
    async def health(_: Request) -> Response:
        """The cloud is not asked: an edge that is cut off still accepts measurements."""
        why = trouble()
        return JSONResponse({"detail": why}, 503) if why else JSONResponse({"status": "ok"})

    async def metrics(request: Request) -> Response:
        given = request.headers.get("authorization", "").encode("latin-1")
        if not secrets.compare_digest(given, f"Bearer {token}".encode()):
            return JSONResponse({"detail": "Send this edge's token."}, 401, {"WWW-Authenticate": "Bearer"})
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", health), Route("/metrics", metrics)]
