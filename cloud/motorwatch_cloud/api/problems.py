"""Every error as an RFC 9457 problem document. Its `detail` is for programs, its `sentence` for people."""

import logging
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from typing import Any

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from motorwatch_cloud.api import sentences
from motorwatch_cloud.store.database import ConflictError, NotFoundError
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol.posts import UnavailableError

log = logging.getLogger(__name__)
_STATUS: dict[type[MotorwatchError], int] = {NotFoundError: 404, ConflictError: 409}
_TRY_AGAIN = {"Retry-After": "2"}  # In seconds. A full inbox has room again well within this.
_MOST_ERRORS = 20


class UnconfirmedError(MotorwatchError):
    """The request would destroy something, or act on what its sender has not seen.

    The message says what, and is asked as a question. After a yes, the request is sent again with the query
    parameters `again`.
    """

    def __init__(self, question: str, **again: object) -> None:
        super().__init__(question)
        self.again = {name: str(value) for name, value in again.items()}


class RefusedError(HTTPException):
    """A refusal with a status of its own, whose `detail` is not fit for a page."""

    def __init__(self, status: int, detail: str, sentence: str, field: str | None = None) -> None:
        super().__init__(status, detail)
        self.sentence, self.field = sentence, field


class FieldError(BaseModel):
    field: str
    detail: str
    sentence: str | None = Field(None, description="What a form shows beside the field.")
    beside: str | None = Field(None, description="The part of the field that is meant, where that is known.")


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    sentence: str = Field(description="The detail, in words for a person.")
    errors: list[FieldError] = []
    confirm: dict[str, str] | None = Field(None, description="To go ahead, send it again with this query.")


AsPage = Callable[[Request, Problem], Response]


def _document(status: int, detail: str, **more: Any) -> Problem:
    more.setdefault("sentence", sentences.with_field(*sentences.field_and_sentence(detail)))
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **more)


def _about(status: int, detail: str, field: str | None, sentence: str) -> Problem:
    own = detail.removeprefix(f"{field}: ")
    errors = [FieldError(field=field, detail=own, sentence=sentence)] if field else []
    whole = sentences.with_field(field, sentence) if own != detail else sentence
    return _document(status, detail, sentence=whole, errors=errors)


def _as_json(document: Problem, headers: Mapping[str, str] | None) -> JSONResponse:
    body = document.model_dump(exclude_none=True)
    return JSONResponse(body, document.status, headers, "application/problem+json")


def _as_text(_: Request, document: Problem) -> Response:
    return PlainTextResponse(document.sentence, document.status)


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, errors: Sequence[FieldError] = ()
) -> JSONResponse:
    return _as_json(_document(status, detail, errors=errors), headers)


def _is_opened_in_a_browser(request: Request) -> bool:
    """Some programs accept HTML too, so in the API this also takes a header that only browsers send."""
    is_browser = (
        not request.scope["path"].startswith("/api/") or "upgrade-insecure-requests" in request.headers
    )
    return is_browser and "text/html" in request.headers.get("accept", "")


def unavailable_app(reason: Callable[[], str]) -> FastAPI:
    """Return an application that answers every request with 503."""
    app = FastAPI(openapi_url=None)

    @app.exception_handler(HTTPException)
    async def unavailable(request: Request, _: HTTPException) -> Response:
        document = _document(503, reason())
        return _as_text(request, document) if _is_opened_in_a_browser(request) else _as_json(document, None)

    return app


def sign_answers(app: ASGIApp) -> ASGIApp:
    """Add the header by which a page tells Motorwatch's answers from those of a proxy."""

    async def signing(scope: Scope, receive: Receive, send: Send) -> None:
        async def signed(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-motorwatch", b"1")]
            await send(message)

        await app(scope, receive, signed)

    return signing


def answer_with_problems(
    app: FastAPI, advice: str = "/docs lists them all.", as_page: AsPage = _as_text
) -> None:
    def answer(request: Request, document: Problem, headers: Mapping[str, str] | None = None) -> Response:
        return as_page(request, document) if _is_opened_in_a_browser(request) else _as_json(document, headers)

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        status, detail = error.status_code, error.detail
        said = sentences.field_and_sentence(detail)
        if status in (404, 405) and detail == HTTPStatus(status).phrase:
            detail, said = f"There is no such request. {advice}", (None, "There is no page at this address.")
        elif isinstance(error, RefusedError):
            said = error.field, error.sentence
        return answer(request, _about(status, detail, *said), error.headers)

    @app.exception_handler(MotorwatchError)
    async def mendable(request: Request, error: MotorwatchError) -> Response:
        return answer(request, _about(_STATUS.get(type(error), 422), str(error), *sentences.of_error(error)))

    @app.exception_handler(UnconfirmedError)
    async def unconfirmed(request: Request, error: UnconfirmedError) -> Response:
        return answer(request, _document(409, str(error), sentence=str(error), confirm=error.again))

    @app.exception_handler(UnavailableError)
    async def later(request: Request, error: UnavailableError) -> Response:
        return answer(request, _document(503, str(error)), _TRY_AGAIN)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        entries = error.errors()[:_MOST_ERRORS]
        errors = [_field_error(entry) for entry in entries]
        detail = "; ".join(f"{one.field}: {one.detail}" for one in errors)
        sentence = "\n".join(
            sentences.with_field(one.beside or one.field, one.sentence or "") for one in errors
        )
        return answer(request, _document(422, detail, sentence=sentence, errors=errors))

    @app.exception_handler(sa.exc.OperationalError)
    async def unavailable(request: Request, error: sa.exc.OperationalError) -> Response:
        log.error("The database failed: %s", error.orig)
        document = _document(503, "The database is unreachable or full. Try again later.")
        return answer(request, document, _TRY_AGAIN)

    @app.exception_handler(ClientDisconnect)
    async def left(request: Request, _: ClientDisconnect) -> Response:
        return answer(request, _document(400, "body: the rest did not come"))

    @app.exception_handler(Exception)
    async def unexpected(request: Request, _: Exception) -> Response:
        return answer(request, _document(500, "Something went wrong in Motorwatch. Its log says what."))


def _field_error(entry: dict[str, Any]) -> FieldError:
    field = ".".join(str(part) for part in entry["loc"][1:] or entry["loc"])
    detail = entry["msg"].removeprefix("Value error, ")
    if entry["type"] == "json_invalid":
        field, detail = "body", f"not valid JSON at character {entry['loc'][-1]}"
    elif isinstance(entry.get("input"), bytes):
        field, detail = "body", "send JSON, with the header `Content-Type: application/json`"
    inner, sentence = sentences.of_invalid(entry)
    at = f"{field}.{inner}".removeprefix("body.") if inner and not field.endswith(inner) else None
    return FieldError(field=field, detail=detail, sentence=sentence, beside=at)
