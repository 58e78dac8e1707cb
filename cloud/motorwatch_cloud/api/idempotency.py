"""Carries out a request only once, however often it is sent with the same `Idempotency-Key`.

The first to come claims the key in the database, so any replica can repeat its answer. An answer may hold a
token or a password. It is therefore encrypted with the key, of which the store has only a hash.
"""

import base64
import hashlib
import logging
from dataclasses import dataclass

import msgspec
import sqlalchemy as sa
from anyio import to_thread
from cryptography.fernet import Fernet
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from motorwatch_cloud.api.context import Context, Identified
from motorwatch_cloud.api.problems import problem
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import ConflictError, metadata
from motorwatch_core import limits
from motorwatch_core.data.times import DAY_S
from motorwatch_core.errors import InputError

log = logging.getLogger(__name__)

_KEPT_S = DAY_S  # A person may try again after the night.
_LONGEST_WORK_S = 120  # A request that has no answer by then was cut off, as by its server's death.
_SHORTEST_KEY = 32  # In characters. A shorter one might be guessed, and the answer read.

kept_answers = sa.Table(
    "kept_answers",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("asked_at", sa.Double, nullable=False, index=True),
    sa.Column("sealed", sa.Text),  # It is null while the request is carried out.
)


class _Answer(msgspec.Struct):
    status: int
    content_type: str | None
    body: bytes


@dataclass(frozen=True)
class _Claim:
    hash: str
    cipher: Fernet


class _AlreadyAnswered(Exception):
    def __init__(self, answer: _Answer) -> None:
        self.answer = answer


async def once(request: Request, caller: Identified, services: Context) -> None:
    """Claim the request's key, or end the request with the answer that it already has."""
    key = request.headers.get("idempotency-key")
    is_file = int(request.headers.get("content-length", 0)) > limits.MAX_REQUEST_BYTES
    if not key or request.method in ("GET", "HEAD") or is_file or "transfer-encoding" in request.headers:
        return
    if len(key) < _SHORTEST_KEY:
        raise InputError(f"Idempotency-Key: give at least {_SHORTEST_KEY} random characters, such as a UUID")
    asked = key, caller.name, request.method, request.scope["path"], request.url.query, await request.body()
    digest = hashlib.sha512(msgspec.msgpack.encode(asked)).digest()
    claim = _Claim(digest[:32].hex(), Fernet(base64.urlsafe_b64encode(digest[32:])))
    await to_thread.run_sync(_take, services, claim)
    request.state.claim = claim


def _take(services: Services, claim: _Claim) -> None:
    now = services.clock()
    with services.database.write() as db:
        db.execute(kept_answers.delete().where(kept_answers.c.asked_at < now - _KEPT_S))
        earlier = db.execute(kept_answers.select().filter_by(hash=claim.hash)).first()
        if earlier is None:
            db.execute(kept_answers.insert().values(hash=claim.hash, asked_at=now))
            newest_first = sa.select(kept_answers.c.hash).order_by(kept_answers.c.asked_at.desc())
            surplus = newest_first.offset(limits.MAX_KEPT_ANSWERS)
            db.execute(kept_answers.delete().where(kept_answers.c.hash.in_(surplus)))
            return
        if earlier.sealed:
            raise _AlreadyAnswered(msgspec.msgpack.decode(claim.cipher.decrypt(earlier.sealed), type=_Answer))
        if now - earlier.asked_at < _LONGEST_WORK_S:
            detail = "The first try is still being carried out. Try again in a moment."
            raise HTTPException(409, detail, {"Retry-After": "2"})
        db.execute(kept_answers.delete().filter_by(hash=claim.hash))
    raise ConflictError(
        "The first try was cut off, and may have been carried out. Look whether it was, before you try again."
    )


def _settle(services: Services, claim: _Claim, answer: _Answer | None) -> None:
    """Keep the answer. A request that failed gives up its claim, so that it can be tried again."""
    try:
        with services.database.write() as db:
            if answer:
                sealed = claim.cipher.encrypt(msgspec.msgpack.encode(answer)).decode()
                db.execute(kept_answers.update().filter_by(hash=claim.hash).values(sealed=sealed))
            else:
                db.execute(kept_answers.delete().filter_by(hash=claim.hash))
    except sa.exc.SQLAlchemyError as error:  # The change itself is made, and must be answered.
        log.warning("An answer could not be kept: %s", error)


def keep_answers(app: FastAPI, services: Services) -> None:
    """Keep the answers of the routes that depend on `once`. Call it before other middleware is added."""

    @app.exception_handler(_AlreadyAnswered)
    async def again(_: Request, found: _AlreadyAnswered) -> Response:
        answer = found.answer
        return Response(answer.body, answer.status, {"Idempotent-Replayed": "true"}, answer.content_type)

    app.add_middleware(_keeping, services)


def _keeping(app: ASGIApp, services: Services) -> ASGIApp:
    async def kept(scope: Scope, receive: Receive, send: Send) -> None:
        state, held = scope.setdefault("state", {}), list[Message]()

        async def send_once_kept(message: Message) -> None:
            if "claim" not in state:
                await send(message)
                return
            held.append(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                await to_thread.run_sync(_settle, services, state.pop("claim"), _success_in(held))
                for one in held:
                    await send(one)

        try:
            await app(scope, receive, send_once_kept)
        finally:
            if "claim" in state:
                await to_thread.run_sync(_settle, services, state.pop("claim"), None)

    return kept


def _success_in(messages: list[Message]) -> _Answer | None:
    start, *parts = messages
    if start["status"] >= 400:
        return None
    body = b"".join(part.get("body", b"") for part in parts)
    if len(body) > limits.MAX_KEPT_ANSWER_BYTES:
        told = problem(409, "The first try had worked, but its answer was too large to keep.")
        return _Answer(told.status_code, told.media_type, bytes(told.body))
    return _Answer(start["status"], Headers(raw=start["headers"]).get("content-type"), body)
