"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

import sqlalchemy as sa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from motorwatch_cloud.store.database import ConflictError, NotFoundError
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol.posts import UnavailableError

log = logging.getLogger(__name__)
_STATUS: dict[type[MotorwatchError], int] = {NotFoundError: 404, ConflictError: 409}
_TRY_AGAIN = {"Retry-After": "2"}  # In seconds. A full inbox has room again well within this.


class UnconfirmedError(MotorwatchError):
    """The request would destroy something, or act on what its sender has not seen.

    The message says what, and is asked as a question. After a yes, the request is sent again with the query
    parameters `again`.
    """

    def __init__(self, question: str, **again: object) -> None:
        super().__init__(question)
        self.again = {name: str(value) for name, value in again.items()}


class FieldError(BaseModel):
    field: str
    detail: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []
    confirm: dict[str, str] | None = None


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **more: object
) -> JSONResponse:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    body = document.model_copy(update=more).model_dump(exclude_none=True)
    return JSONResponse(body, status, headers, "application/problem+json")


def unavailable_app(reason: Callable[[], str]) -> FastAPI:
    """Return an application that answers every request with 503."""
    app = FastAPI(openapi_url=None)
    app.add_exception_handler(HTTPException, lambda *_: problem(503, reason()))
    return app


def answer_with_problems(app: FastAPI, advice: str = "/docs lists them all.") -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        unrouted = error.status_code in (404, 405) and error.detail == HTTPStatus(error.status_code).phrase
        detail = f"There is no such request. {advice}" if unrouted else error.detail
        return problem(error.status_code, detail, error.headers)

    @app.exception_handler(MotorwatchError)
    async def mendable(_: Request, error: MotorwatchError) -> JSONResponse:
        return problem(_STATUS.get(type(error), 422), str(error))

    @app.exception_handler(UnconfirmedError)
    async def unconfirmed(_: Request, error: UnconfirmedError) -> JSONResponse:
        return problem(409, str(error), confirm=error.again)

    @app.exception_handler(UnavailableError)
    async def later(_: Request, error: UnavailableError) -> JSONResponse:
        return problem(503, str(error), _TRY_AGAIN)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        errors = [_field_error(entry) for entry in error.errors()[:20]]
        return problem(422, "; ".join(f"{e.field}: {e.detail}" for e in errors), errors=errors)

    @app.exception_handler(sa.exc.OperationalError)
    async def unavailable(_: Request, error: sa.exc.OperationalError) -> JSONResponse:
        log.error("The database failed: %s", error.orig)
        return problem(503, "The database is unreachable or full. Try again later.", _TRY_AGAIN)

    @app.exception_handler(ClientDisconnect)
    async def left(_: Request, __: ClientDisconnect) -> JSONResponse:
        return problem(400, "body: the rest did not come")

    @app.exception_handler(Exception)
    async def unexpected(_: Request, __: Exception) -> JSONResponse:
        return problem(500, "Something went wrong in Motorwatch. Its log says what.")


def _field_error(entry: dict[str, Any]) -> FieldError:
    if entry["type"] == "json_invalid":
        return FieldError(field="body", detail=f"not valid JSON at character {entry['loc'][-1]}")
    if isinstance(entry.get("input"), bytes):
        return FieldError(field="body", detail="send JSON, with the header `Content-Type: application/json`")
    field = ".".join(str(part) for part in entry["loc"][1:] or entry["loc"])
    return FieldError(field=field, detail=entry["msg"].removeprefix("Value error, "))
