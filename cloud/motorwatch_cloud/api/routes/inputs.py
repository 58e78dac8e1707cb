import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Body, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from motorwatch_cloud.access.access import LOCAL_SITE, tokens
from motorwatch_cloud.api.context import Admin, Context
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import broker_names, input_settings, inputs
from motorwatch_cloud.plant.input_settings import CheckedSettings
from motorwatch_cloud.plant.sites import sites
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import ConflictError, StoredRow
from motorwatch_core.errors import InputError
from motorwatch_core.plant.inputs import InputState, InputStatus, name_in, trial_of

router = APIRouter()

Given = Annotated[dict[str, Any], Body(description="`GET /input-kinds` has the schema of each `kind`.")]


class DecodedView(BaseModel):
    node: str
    time: Time
    point: str = Field(description="It is empty for the point at which the node sits.")
    values: dict[str, float]
    waveform: str = Field(description="A waveform, in words.")


class MessageView(BaseModel):
    time: Time
    topic: str
    text: str
    decoded: list[DecodedView] = Field(description="What it became.")
    errors: list[str]


class ErrorView(BaseModel):
    time: Time
    text: str


class InputView(BaseModel):
    """Its settings stand beside these fields, as they were given."""

    model_config = ConfigDict(extra="allow")

    name: str
    kind: str
    site: str | None
    enabled: bool
    secrets: list[str] = Field(description="The settings that are set, and never shown.")
    state: Literal[InputState, "off"]
    trouble: str | None = Field(description="Why it is lost.")
    last_message: MessageView | None
    last_error: ErrorView | None


class KindView(BaseModel):
    settings: dict[str, Any] = Field(description="A JSON Schema.")
    presets: Mapping[str, Mapping[str, Any]]


class Sample(BaseModel):
    model_config = ConfigDict(extra="forbid")

    settings: dict[str, Any] | None = Field(None, description="By default, those that are saved.")
    topic: str = ""
    payload: Any = Field(description="The message's text, or its JSON.")


_ONLY_SHOWN = InputView.model_fields.keys() - {"kind", "site", "enabled"}


@router.get("/input-kinds")
def list_kinds(services: Context, _: Admin) -> dict[str, KindView]:
    return {
        name: KindView(settings=kind.model_json_schema(), presets=kind.presets)
        for name, kind in services.input_kinds.items()
    }


@router.get("/inputs", response_model=Page[InputView])
def list_inputs(listing: Listing, services: Context, _: Admin) -> Response:
    return listing.answer(
        inputs.WITH_SITES.where(inputs.IS_SAVED),
        [inputs.inputs.c.key],
        lambda row: input_view(row, services).model_dump(),
        lambda: ["name", "kind", "site", "enabled", "state", "trouble"],
    )


@router.put("/inputs/{name}")
def put_input(name: Id, given: Given, services: Context, _: Admin, replace: bool = True) -> InputView:
    """Add or replace an input, which runs at once. A secret that is left out stays as it is.

    With `replace=false`, a name that is taken is refused.
    """
    with services.database.read() as db:
        if not replace and inputs.find(db, name):
            raise ConflictError(
                f"There is an input {name!r} already. Give this one another name.", field="name"
            )
    return _put(name, given, services)


@router.get("/inputs/{name}")
def get_input(name: Id, services: Context, _: Admin) -> InputView:
    return _get(name, services)


@router.delete("/inputs/{name}", status_code=204)
def remove_input(name: Id, services: Context, _: Admin) -> None:
    """Its nodes and their measurements stay."""
    _remove(name, services)


@router.put("/inputs/{name}/trial")
def start_trial(name: Id, given: Given, services: Context, _: Admin) -> InputView:
    """Run these settings for a quarter of an hour, to see a real message. Nothing that comes is stored."""
    return _put(trial_of(name), given, services)


@router.get("/inputs/{name}/trial")
def get_trial(name: Id, services: Context, _: Admin) -> InputView:
    return _get(trial_of(name), services)


@router.delete("/inputs/{name}/trial", status_code=204)
def end_trial(name: Id, services: Context, _: Admin) -> None:
    _remove(trial_of(name), services)


@router.post("/inputs/{name}/preview")
def preview(name: Id, sample: Sample, services: Context, _: Admin) -> MessageView:
    """Show what a message would become. Nothing is connected to or stored."""
    with services.database.read() as db:
        given = sample.settings or json.loads(inputs.get(db, name).settings)
        checked = _checked(db, name, given, services)
    text = sample.payload if isinstance(sample.payload, str) else json.dumps(sample.payload)
    message = checked.settings.preview(sample.topic, text.encode(errors="replace"))
    return MessageView.model_validate(message, from_attributes=True)


def input_view(row: StoredRow, services: Services) -> InputView:
    status = msgspec.json.decode(row.status, type=InputStatus) if row.status else InputStatus(row.revision)
    silent = row.site_offline and "Nothing comes from the edge of its site."
    trouble = (
        (silent or inputs.why_not_run(row, services.for_edges) or status.trouble) if row.enabled else None
    )
    shown = input_settings.without_secrets(row.settings, services.input_kinds)
    shown |= {"name": name_in(row.key), "site": row.site, "enabled": row.enabled, "trouble": trouble}
    shown |= {"last_message": status.last_message, "last_error": status.last_error}
    shown["state"] = "lost" if trouble else status.state if row.enabled else "off"
    return InputView.model_validate(shown, from_attributes=True)


def known_sites(db: sa.Connection) -> list[str]:
    """Return those whose edge has been heard, or has a token."""
    with_tokens = sa.select(tokens.c.site).where(tokens.c.site.is_not(None))
    return sorted(db.scalars(sa.union(sa.select(sites.c.id), with_tokens)))


def _get(key: str, services: Services) -> InputView:
    with services.database.read() as db:
        return input_view(inputs.get(db, key), services)


def _put(key: str, given: dict[str, Any], services: Services) -> InputView:
    with services.database.read() as db:  # Measurements wait for a write, so the checking is done before.
        settings, stored, kept = _checked(db, name_in(key), given, services)
        site = _site(db, settings.site, services.for_edges)
        if kept and settings.destination and site != inputs.get(db, name_in(key)).site:
            raise InputError(f"{kept[0]}: give it again or remove it, since its site has changed")
        broker_names.check_devices(db, services.input_kinds, name_in(key), settings, site)
    with services.database.write() as db:
        inputs.save(db, key, settings, stored, site, services.clock())
        view = input_view(inputs.get(db, key), services)
    services.inputs_changed()
    return view


def _remove(key: str, services: Services) -> None:
    with services.database.write() as db:
        inputs.remove(db, key)
    services.inputs_changed()


def _checked(db: sa.Connection, name: str, given: dict[str, Any], services: Services) -> CheckedSettings:
    """The answer to a GET may be sent back as it is."""
    before = inputs.find(db, name)
    given = {field: value for field, value in given.items() if field not in _ONLY_SHOWN}
    try:
        return input_settings.check(given, services.input_kinds, before.settings if before else None)
    except ValidationError as error:
        raise RequestValidationError(
            [one | {"loc": ("body", *one["loc"])} for one in error.errors()]
        ) from None


def _site(db: sa.Connection, given: str | None, for_edges: bool) -> str | None:
    """`serve` runs an input that names no site itself, and `cloud` gives it to its only edge."""
    known = known_sites(db)
    if given is None and for_edges and len(known) <= 1:
        return known[0] if known else LOCAL_SITE
    if given in (*known, LOCAL_SITE) or (given is None and not for_edges):
        return given
    raise InputError(f"site: name the one whose edge runs it: {', '.join(known) or 'there is none yet'}")
