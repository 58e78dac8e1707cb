"""Takes in a table of history, as the body or in a form, and keeps it on disk while it is imported."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from anyio import to_thread
from fastapi import Depends, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, Json, TypeAdapter, ValidationError, field_validator
from starlette.datastructures import UploadFile
from starlette.types import Message

from motorwatch_cloud.api.concurrency_limits import slot
from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Id, Label
from motorwatch_cloud.api.routes.series import MeaningChange
from motorwatch_cloud.intake.history import Stage
from motorwatch_cloud.intake.tag_series import TagMap
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_HISTORY_TAGS
from motorwatch_models.files.history.options import HistoryOptions, zone_named

_TAGS = TypeAdapter(Json[dict[str, MeaningChange | None]])
_MAP_BYTES = 500 * MAX_HISTORY_TAGS
_ROOM = 4  # A file and its sorted values take up to so many times its size on disk.


class ImportRequest(BaseModel):
    """These are the query's parameters. A form may bring all but `motor` as its fields."""

    motor: Id = Field(description="It is added if it is new.")
    preview: bool = Field(False, description="Read the whole table, and store nothing.")
    replace: bool = Field(False, description="Correct imported values that differ from the table's.")
    tags: str = Field("{}", description='JSON, such as `{"TT101": {"channel": "temperature"}, "FT7": null}`.')
    timezone: Label | None = Field(None, description="Of times that name none: `Europe/Berlin` or `+01:00`.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is in February.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, if no number shows it.")
    good_quality: Label | None = Field(None, description="What the column of qualities says of a good value.")

    model_config = ConfigDict(extra="forbid")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return name and str(zone_named(name))

    def options(self) -> HistoryOptions:
        zone = zone_named(self.timezone) if self.timezone else None
        return HistoryOptions(zone, self.day_first, self.decimal, self.good_quality)

    def tag_map(self) -> TagMap:
        try:
            mapped = _TAGS.validate_python(self.tags)
        except ValidationError as error:
            raise _invalid(error, "tags") from None
        return {tag: change.changes() if change else None for tag, change in mapped.items()}


class Progress(BaseModel):
    stage: Stage | None = Field(description="It is null while no import is under way.")
    done: float = Field(default=0, description="The share of this stage, 0 to 1.")


@dataclass
class Upload:
    path: Path
    asked: ImportRequest
    progress: Progress
    services: Services

    def report(self, stage: Stage, done: float) -> None:
        if self.services.stopping():
            raise HTTPException(503, "Motorwatch is stopping. Import the file again, which adds the rest.")
        self.progress.stage, self.progress.done = stage, round(min(done, 1), 3)


def running(request: Request) -> dict[str, Progress]:
    """Return this server's imports by motor."""
    imports: dict[str, Progress] = request.app.state.imports
    return imports


async def _upload(
    request: Request, asked: Annotated[ImportRequest, Query()], services: Context, _: Operator
) -> AsyncIterator[Upload]:
    asked.tag_map()  # A wrong map is refused before the file is sent.
    size = int(request.headers.get("content-length", 0))
    async with slot(request, "imports of history"):
        if asked.motor in running(request):
            raise ConflictError(f"Another import for motor {asked.motor!r} is under way.")
        progress = running(request)[asked.motor] = Progress(stage="receiving")
        try:
            with tempfile.TemporaryDirectory(prefix="motorwatch-") as folder:
                upload = Upload(Path(folder, "table"), asked, progress, services)
                _check_room(upload.path, size)
                is_form = request.headers.get("content-type", "").startswith("multipart/form-data")
                await (_save_form if is_form else _save_body)(_followed(request, upload, size), upload)
                _check_room(upload.path, upload.path.stat().st_size)
                yield upload
        finally:
            del running(request)[asked.motor]


HistoryUpload = Annotated[Upload, Depends(_upload, scope="function")]


def _check_room(path: Path, size: int) -> None:
    """The store may be on the same disk, and must not find it full."""
    if shutil.disk_usage(path.parent).free < _ROOM * size:
        raise HTTPException(413, "body: the server's disk has too little room to sort it; split the file")


def _followed(request: Request, upload: Upload, size: int) -> Request:
    """Return the request with a body that reports how much of it has come."""
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        upload.report("receiving", received / size if size else 0)
        return message

    return Request(request.scope, receive)


async def _save_body(request: Request, upload: Upload) -> None:
    with upload.path.open("wb") as file:
        async for piece in request.stream():
            await to_thread.run_sync(file.write, piece)


async def _save_form(request: Request, upload: Upload) -> None:
    options = ImportRequest.model_fields.keys()
    async with request.form(max_files=2, max_fields=len(options), max_part_size=_MAP_BYTES) as form:
        fields, tables = {}, []
        for name, part in form.multi_items():
            if isinstance(part, UploadFile) and name not in options:
                tables.append(part)
            elif isinstance(part, UploadFile):
                fields[name] = (await part.read(_MAP_BYTES)).decode("utf-8-sig", "replace")
            elif part:
                fields[name] = part
        if len(tables) != 1:
            raise InputError("body: the form needs one file, the table; with curl, use -F file=@FILE")
        if fields.get("motor", upload.asked.motor) != upload.asked.motor:
            raise InputError("motor: the address and the form name different ones")
        try:
            upload.asked = ImportRequest.model_validate(upload.asked.model_dump() | fields)
        except ValidationError as error:
            raise _invalid(error) from None
        with upload.path.open("wb") as file:
            await to_thread.run_sync(shutil.copyfileobj, tables[0].file, file)


def _invalid(error: ValidationError, *within: str) -> RequestValidationError:
    return RequestValidationError([one | {"loc": ("query", *within, *one["loc"])} for one in error.errors()])
