"""Measurements over HTTP. An edge answers at these addresses too, so they are given only a `PostGate`."""

from typing import Any, Literal

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from motorwatch_cloud.api.fields import FILE_BODY, Id
from motorwatch_cloud.api.post_gate import PostGate
from motorwatch_cloud.api.problems import FieldError, Problem, problem
from motorwatch_core.protocol.posts import OTHER_NODE, OTHER_SITE, InputPost, NodePost, Outcome, Refusal

_CAUSES_SHOWN = 3  # In the `detail` of a refusal. Its `errors` has them all.
_FORBIDDEN = {OTHER_NODE, OTHER_SITE}

# Each route asks who is posting by itself, before it reads the body. The dependency is for /docs.
public = APIRouter(
    prefix="/api/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
)


class RefusalView(BaseModel):
    reason: str
    detail: str
    index: int | None = Field(None, description="Its place in the message's array, from 0.")


class Stored(BaseModel):
    stored: int = Field(description="Readings and waveforms, also those that had been stored before.")
    refused: list[RefusalView] = Field(description="What an input's mapping could not use of the message.")


_TAKES_BYTES: dict[str, Any] = {"response_model": Stored, "openapi_extra": FILE_BODY}
_KEPT = {"model": Stored, "description": "It is kept as it came, until the edge of its site can judge it."}


@public.post("/nodes/{id}/readings", **_TAKES_BYTES)
async def post_readings(id: Id, request: Request) -> Response:
    """Store the payload of the node's MQTT topic `readings`. Log in as the node, or as an operator."""
    return await _post_own(id, "readings", request)


@public.post("/nodes/{id}/waveform", **_TAKES_BYTES)
async def post_waveform(id: Id, request: Request) -> Response:
    """Store the payload of the node's MQTT topic `waveform`. Log in as the node, or as an operator."""
    return await _post_own(id, "waveform", request)


@public.post("/inputs/{name}/messages", **_TAKES_BYTES, responses={202: _KEPT})
@public.post("/inputs/{name}/messages/{topic:path}", include_in_schema=False)
async def post_to_input(name: Id, request: Request) -> Response:
    """Store a message by the input's mapping. Any further levels of the path are its topic."""
    gate: PostGate = request.app.state.gate
    sites = await gate.admit_to_input(name, request.headers)
    site = next(iter(sites.values()))
    keys = [key for key, own in sites.items() if own == site]
    outcome = await gate.post(
        InputPost(keys, site, request.path_params.get("topic", ""), await _body(request))
    )
    if name not in keys:
        raise HTTPException(409, f"Only a trial of input {name!r} has seen this, so it is not stored.")
    # Its sender cannot mend a message, and may give up on an address that keeps failing.
    return _answer(outcome, a_part_will_do=True)


async def _post_own(node: str, kind: Literal["readings", "waveform"], request: Request) -> Response:
    gate: PostGate = request.app.state.gate
    await gate.admit_node(node, request.headers)
    return _answer(await gate.post(NodePost(node, kind, await _body(request))))


async def _body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity").lower() not in ("", "identity"):
        raise HTTPException(415, "body: send it without a Content-Encoding", {"Accept-Encoding": "identity"})
    return await request.body()


def _answer(outcome: Outcome, a_part_will_do: bool = False) -> Response:
    stored, reasons = sum(outcome.stored.values()), {one.reason for one in outcome.refused}
    if not reasons or (a_part_will_do and stored and not reasons & _FORBIDDEN):
        answer = msgspec.json.encode({"stored": stored, "refused": outcome.refused})
        return Response(answer, 202 if outcome.is_kept else 200, media_type="application/json")
    errors = list(map(_as_error, outcome.refused))
    detail = "; ".join(f"{error.field}: {error.detail}" for error in errors[:_CAUSES_SHOWN])
    status = 403 if reasons & _FORBIDDEN else 413 if reasons == {"oversized"} and not stored else 422
    return problem(status, detail + (f". The other {stored} are stored." if stored else ""), errors=errors)


def _as_error(refusal: Refusal) -> FieldError:
    return FieldError(
        field="body" if refusal.index is None else f"body.{refusal.index}", detail=refusal.detail
    )
