import math
from collections import Counter
from typing import Annotated, Self

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from motorwatch_cloud.analysis import imported_baselines
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import FILE_BODY, From, Id, To, epoch
from motorwatch_cloud.api.history_uploads import HistoryUpload, Progress, running
from motorwatch_cloud.intake import history
from motorwatch_cloud.intake.tag_series import Target
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import imported
from motorwatch_cloud.series.imported import Fate
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.data.quantities import Role
from motorwatch_core.faults import Fault
from motorwatch_models.files.history.tags import Tag

router = APIRouter()

Trusted = Annotated[
    bool, Query(description="Take all of that time for normal, also what looks like a fault.")
]


class TargetView(BaseModel):
    node: str
    field: str
    channel: str
    point: str
    axis: str | None
    unit: str = Field(description="That in which the series is stored.")
    role: Role
    understood: bool

    @classmethod
    def of(cls, target: Target) -> Self:
        meaning = {name: getattr(target.meaning, name) for name in ("channel", "axis", "unit", "role")}
        place = {"node": target.source.node, "point": target.meaning.point or target.source.point}
        return cls(field=target.field, understood=target.meaning.understood, **meaning, **place)


class TagView(BaseModel):
    tag: str
    unit: str = Field(description="That of the table's values, if the table or the map states one.")
    values: int
    missing: int
    first: Time | None = None
    last: Time | None = None
    min: float | None = None
    max: float | None = None
    series: TargetView | None = Field(description="It is null for a tag that is left out.")

    @classmethod
    def of(cls, tag: Tag, target: Target | None) -> Self:
        span = {"first": tag.first, "last": tag.last, "min": tag.least, "max": tag.most} if tag.values else {}
        unit, series = (target.unit, TargetView.of(target)) if target else (tag.header.unit, None)
        return cls(tag=tag.name, unit=unit, values=tag.values, missing=tag.missing, series=series, **span)


class HistoryImport(BaseModel):
    motor: str
    imported: bool = Field(description="It is false for a preview.")
    new_motor: bool
    rows: int
    values: int = Field(description="The good values of the tags that are not left out.")
    missing: int = Field(description="Their cells that are empty, hold a word, or have a bad quality.")
    missing_cells: dict[str, int] = Field(description="The whole table's, by what they say.")
    stored: int = Field(description="Values that were new.")
    repeated: int = Field(description="Values that their series already had.")
    conflicting: int = Field(description="Values whose series had another at that time, which stays.")
    replaced: int = Field(description="Values that took the place of another, with `replace`.")
    first: Time
    last: Time
    timezone: str | None = Field(description="That in which times were read, if any named no zone.")
    ignored_columns: list[str]
    tags: list[TagView]


class Deletion(BaseModel):
    series: int = Field(description="So many were deleted.")


class LearnedSeries(BaseModel):
    id: int
    channel: str
    point: str
    axis: str | None
    nodes: list[str] = Field(description="Those that send the same today. A later one takes it up too.")

    @classmethod
    def of(cls, one: Series, live: list[Series]) -> Self:
        nodes = sorted({other.node for other in live})
        return cls(
            id=one.id, channel=one.meaning.channel, point=one.point, axis=one.meaning.axis, nodes=nodes
        )


class PastFinding(BaseModel):
    fault: Fault
    started_at: Time
    summary: str


class LearnedBaseline(BaseModel):
    first: Time
    last: Time
    running_s: float
    series: list[LearnedSeries]
    findings: list[PastFinding] = Field(description="What that time shows. They raise no alerts.")


@router.post("/imports/readings", openapi_extra=FILE_BODY)
def import_readings(upload: HistoryUpload) -> HistoryImport:
    """Store a historian's table, wide or `time,tag,value`, as CSV or xlsx. Nothing is judged or told."""
    asked, database, now = upload.asked, upload.services.database, upload.services.clock()
    with database.read() as db:
        is_new = not motors.stored_nameplates(db, [asked.motor])
    plan = history.plan(
        database, asked.motor, upload.path, asked.options(), asked.tag_map(), now, upload.report
    )
    fates = Counter[Fate]() if asked.preview else history.store(database, plan, asked.replace, upload.report)
    read = plan.history
    taken = [read.tags[number] for number in plan.targets]
    return HistoryImport(
        motor=asked.motor,
        imported=not asked.preview,
        new_motor=is_new,
        rows=read.rows,
        values=sum(tag.values for tag in taken),
        missing=sum(tag.missing for at, tag in enumerate(read.tags) if at in plan.targets or not tag.values),
        missing_cells=dict(read.missing_cells.most_common()),
        stored=fates["stored"],
        repeated=fates["repeated"],
        conflicting=fates["conflicting"],
        replaced=fates["replaced"],
        first=min(tag.first for tag in taken),
        last=max(tag.last for tag in taken),
        timezone=(asked.timezone or "UTC") if read.has_local_times else None,
        ignored_columns=read.ignored_columns,
        tags=[TagView.of(tag, plan.targets.get(number)) for number, tag in enumerate(read.tags)],
    )


@router.get("/imports/readings")
async def get_progress(motor: Id, request: Request) -> Progress:
    """How far the import or the preview has got that this server is making for a motor."""
    return running(request).get(motor) or Progress(stage=None)


@router.delete("/imports/readings")
def delete_history(motor: Id, request: Request, services: Context) -> Deletion:
    """Delete all that was imported for a motor. What its nodes have sent stays."""
    if motor in running(request):
        raise ConflictError(f"An import for motor {motor!r} is under way.")
    with services.database.write() as db:
        motors.get(db, motor)
        return Deletion(series=imported.delete(db, motor))


@router.post("/motors/{id}/baseline", dependencies=[limited("analyses")])
def learn_baseline(
    id: Id, services: Context, start: From = None, to: To = None, trusted: Trusted = False
) -> LearnedBaseline:
    """Learn what is normal from imported history. With no `to`, it takes a week of running."""
    span = epoch(start) if start else 0.0, epoch(to) if to else math.inf
    lesson, served = imported_baselines.learn(services.database, id, *span, trusted)
    return LearnedBaseline(
        first=lesson.first,
        last=lesson.last,
        running_s=lesson.baseline.baseline.seconds,
        series=[LearnedSeries.of(one, live) for one, live in served.items()],
        findings=[
            PastFinding(fault=one.fault, started_at=one.started_at, summary=one.evidence.summary)
            for one in lesson.findings
        ],
    )
