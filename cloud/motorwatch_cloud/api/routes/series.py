from typing import Annotated, Literal, Self

import sqlalchemy as sa
from fastapi import APIRouter, Path, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from motorwatch_cloud.analysis.csv_text import csv_lines
from motorwatch_cloud.analysis.series_checks import SeriesChecks
from motorwatch_cloud.analysis.series_limits import LevelName
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import AxisName, Id, PointName
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.api.routes.measurements import At
from motorwatch_cloud.availability import point_status
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import motors, revision
from motorwatch_cloud.series import edits, meanings
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.services import Services
from motorwatch_core.data.quantities import Role
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.protocol.fields import is_channel_name

router = APIRouter(prefix="/motors/{id}/series")

SeriesId = Annotated[int, Path(ge=0, lt=2**31)]


def _channel_name(text: str) -> str:
    name = text.strip().lower()
    if not is_channel_name(name) or name == "time":
        raise InputError(f"a channel has a name of 1 to {MAX_NAME_LENGTH} characters, such as temperature")
    return name


class SampleView(BaseModel):
    time: Time
    value: float = Field(description="As it was sent, in the series' unit.")


class LevelView(BaseModel):
    value: float
    unit: str = Field(description="That of the channel, which may differ from the one that is sent.")
    source: str = Field(description="Where it comes from, in words.")
    own: bool = Field(description="Whether it is one of the motor's `limits`, and no default.")


class SeriesView(BaseModel):
    id: int
    node: str
    field: str
    point: str
    axis: str | None
    channel: str
    unit: str
    role: Role
    understood: bool
    capture: str | None = Field(description="For an indicator, the kind of waveform that it comes from.")
    latest: SampleView | None = Field(description="The newest valid value.")
    invalid_count: int = Field(description="Of values that are impossible, or an instrument's error code.")
    last_invalid: SampleView | None
    limits: dict[LevelName, LevelView] = Field(description="The levels that are in force.")
    baseline: Literal["learned", "learning"] | None = Field(description="Null if it is compared with none.")
    learned: float | None = Field(description="Progress of that baseline, 0 to 1, where it is known.")
    detectors: list[str] = Field(description="What it is checked for beyond limits and a baseline.")
    not_checked: str | None = Field(description="Why nothing checks it at present. Null if something does.")

    @classmethod
    def of(cls, one: Series, checks: SeriesChecks) -> Self:
        meaning = {
            name: getattr(one.meaning, name) for name in ("axis", "channel", "unit", "role", "understood")
        }
        samples = {"latest": one.latest, "last_invalid": one.last_invalid}
        shown = {name: sample and sample._asdict() for name, sample in samples.items()}
        unit = one.meaning.quantity.unit if one.meaning.quantity else one.meaning.unit
        own = checks.of(one)
        in_force = {name: level._asdict() | {"unit": unit} for name, level in own.limits.items()}
        checked = own._asdict() | {"limits": in_force}
        return cls(**vars(one) | meaning | shown | checked | {"capture": one.capture or None})


class MeaningChange(BaseModel):
    """What is not given stays. A null `axis` is none, and a null `point` is that of the readings."""

    model_config = ConfigDict(extra="forbid")

    channel: Annotated[str, AfterValidator(_channel_name)] | None = None
    unit: Annotated[str, Field(max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f]*$")] | None = None
    role: Role | None = None
    axis: AxisName | None = None
    point: PointName | None = None

    def changes(self) -> dict[str, str | None]:
        given = self.model_dump(exclude_unset=True)
        if "unit" in given:
            given["unit"] = self.unit or ""
        return {
            name: value for name, value in given.items() if value is not None or name in ("axis", "point")
        }


@router.get("", response_model=Page[SeriesView])
def list_series(id: Id, services: Context, listing: Listing, at: At) -> Response:
    """Each quantity that is measured on the motor, by node, point and axis, in the order of appearance."""
    with services.database.read() as db:
        checks = checks_of(db, id, services)
        found = [one for one in meanings.series_of(db, id) if one.is_at(*at)]
    if listing.format == "csv":
        rows = [SeriesView.model_fields, *(SeriesView.of(one, checks).model_dump().values() for one in found)]
        return Response("\N{BYTE ORDER MARK}" + csv_lines(rows), media_type="text/csv")
    (after,) = listing.after(int) or (0,)
    later = [one for one in found if one.id > after][: listing.limit + 1]
    return listing.page([([one.id], SeriesView.of(one, checks).model_dump()) for one in later])


@router.get("/{series}")
def get_series(id: Id, series: SeriesId, services: Context) -> SeriesView:
    with services.database.read() as db:
        return SeriesView.of(meanings.get(db, id, series), checks_of(db, id, services))


@router.patch("/{series}", dependencies=[limited("analyses")])
def change_meaning(id: Id, series: SeriesId, change: MeaningChange, services: Context) -> SeriesView:
    """Say what a series is. Its stored values stay as they are, and are read in the new way."""
    with services.database.snapshot() as db:
        before = meanings.get(db, id, series)
        meaning = edits.edited(before, change.changes())
        recounted = meanings.recount(db, before, meaning)
    with services.database.write() as db:
        meanings.change(db, before, meaning, recounted)
        revision.changed(db)
        return SeriesView.of(meanings.get(db, id, series), checks_of(db, id, services))


def checks_of(db: sa.Connection, motor: str, services: Services) -> SeriesChecks:
    return SeriesChecks(motors.get(db, motor), point_status.of_motor(db, motor, services.trouble()))
