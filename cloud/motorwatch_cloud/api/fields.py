"""Kinds of value that several routes take or give."""

import re
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, BeforeValidator, Field

from motorwatch_cloud.api.concurrency_limits import slot
from motorwatch_cloud.api.context import Operator
from motorwatch_cloud.plant.areas import folded
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_COMMENT_LENGTH, MAX_SEARCH_LENGTH, MAX_SEARCH_WORDS
from motorwatch_core.plant.points import axis_name, point_name
from motorwatch_core.protocol.wire import check_id


def epoch(moment: datetime) -> float:
    """A time without a zone is UTC, as on the wire."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _with_plus(moment: object) -> object:
    """The + of a zone that was typed into an address arrives as a space."""
    return re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", moment) if isinstance(moment, str) else moment


def _few_words(search: str) -> str:
    if len(folded(search).split()) > MAX_SEARCH_WORDS:
        raise ValueError(f"search for at most {MAX_SEARCH_WORDS} words")
    return search


async def _body(request: Request, _: Operator) -> AsyncIterator[bytes]:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("body: send the file itself, not a form; with curl, use --data-binary @FILE")
    body = await request.body()  # This comes before the slot, or a slow link would hold up everyone.
    async with slot(request, "uploads"):
        yield body


File = Annotated[bytes, Depends(_body)]
FILE_BODY = {"requestBody": {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}}
Id = Annotated[str, AfterValidator(check_id)]
PointName = Annotated[str, AfterValidator(point_name)]
AxisName = Annotated[str, AfterValidator(axis_name)]
Comment = Annotated[str, Field(max_length=MAX_COMMENT_LENGTH, pattern=r"^[^\x00]*$")]
Label = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Area = Annotated[Label | None, Query(description="A path such as `Mill/Line 2`, with its sub-areas.")]
Search = Annotated[
    str,
    Query(max_length=MAX_SEARCH_LENGTH, pattern=r"^[^\x00]*$", description="Words that must all occur."),
    AfterValidator(_few_words),
]
Moment = Annotated[datetime, BeforeValidator(_with_plus)]
From = Annotated[Moment | None, Query(alias="from", description="The earliest time, included.")]
To = Annotated[Moment | None, Query(description="The latest time, included.")]
