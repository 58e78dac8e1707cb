import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Admin, Context
from motorwatch_cloud.api.fields import Id, Label
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.notifications import digest_schedule, targets
from motorwatch_cloud.notifications.addresses import recipients_of, sender_for, url_and_secret
from motorwatch_cloud.notifications.delivery import unexpected
from motorwatch_cloud.notifications.digest_schedule import Weekday
from motorwatch_cloud.notifications.routing import Filter, LeastSeverity, Missed
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.areas import parts_of
from motorwatch_cloud.plant.directory import CRITICALITIES, Criticality
from motorwatch_cloud.reporting import digest, digest_sending
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import ConflictError, StoredRow
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TARGET_AREAS
from motorwatch_models.files.history.options import zone_named

router = APIRouter(prefix="/notifications")


def _area(given: str) -> str:
    if not (parts := parts_of(given)):
        raise InputError("give an area's name")
    return "/".join(parts)


def _zone(name: str) -> str:
    zone_named(name)
    return name


Url = Annotated[str, Field(max_length=2_000, pattern=r"^[^\x00-\x1f]+$")]
_URL = "Any that Apprise knows. Another http(s):// one gets the signed webhook."


class TargetSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    severity: LeastSeverity = Field("warning", description="The least that it is told of, or `none`.")
    areas: list[Annotated[Label, AfterValidator(_area)]] = Field(
        [], max_length=MAX_TARGET_AREAS, description="With their sub-areas. None at all means every area."
    )
    criticalities: list[Criticality] = Field([], max_length=len(CRITICALITIES))
    digest_day: Weekday | None = Field(None, description="Null means no weekly digest.")
    digest_hour: int = Field(7, ge=0, le=23)
    digest_timezone: Annotated[Label, AfterValidator(_zone)] | None = Field(None, description="Null is UTC.")
    pages_url: Url | None = Field(None, description="Its links lead there, and not to the public address.")


class NewTarget(TargetSettings):
    name: Id
    url: Url = Field(description=_URL)


class TargetChanges(TargetSettings):
    url: Url | None = Field(None, description=f"{_URL} Null keeps the one that it has.")


class TargetView(BaseModel):
    name: str
    kind: Literal["webhook", "apprise"]
    address: str = Field(description="The start of its URL. The rest may hold a password.")
    severity: LeastSeverity
    waiting: int
    error: str | None = Field(description="Why the last attempt failed.")
    sent_at: Time | None
    refused: int = Field(description="How many events it would not take. They are set aside.")
    refusal: str | None = Field(description="Why it would not take the newest of those.")
    recipients: list[str] = Field(description="Of a mail.")
    areas: list[str]
    criticalities: list[Criticality]
    pages_url: str | None
    links_to: str = Field(description="Where its links lead now.")
    tested_at: Time | None
    test_error: str | None = Field(description="Why that test, or that digest sent by hand, failed.")
    digest_day: Weekday | None
    digest_hour: int
    digest_timezone: str | None
    digest_due_at: Time | None
    digest_sent_at: Time | None
    digest_error: str | None


class AddedTarget(TargetView):
    secret: str | None = Field(description="A webhook's new signing secret, shown this once.")


class UncoveredMotor(BaseModel):
    id: str
    name: str | None
    area: str | None
    criticality: Criticality
    missed: Missed = Field(description="Which of its alerts no target is told of.")


class DigestView(BaseModel):
    title: str
    text: str


@router.post("", status_code=201)
def add_target(new: NewTarget, request: Request, services: Context, _: Admin) -> AddedTarget:
    url, secret = url_and_secret(new.url)
    with services.database.write() as db:
        if db.execute(targets.targets.select().filter_by(name=new.name)).first():
            raise ConflictError(f"There is already a target named {new.name!r}.", field="name")
        more = {"url": url, "secret": secret, "added_from": str(request.base_url).rstrip("/")}
        db.execute(targets.targets.insert().values(_cells(new.model_dump()) | more))
        return _saved(db, services, new.name, secret)


@router.get("", response_model=Page[TargetView])
def list_targets(listing: Listing, _: Admin) -> Response:
    return listing.answer(
        targets.WITH_DIGESTS,
        [targets.targets.c.name],
        lambda row: target_view(row, listing.services).model_dump(),
        lambda: TargetView.model_fields,
    )


@router.get("/uncovered", response_model=Page[UncoveredMotor])
def list_uncovered(listing: Listing, _: Admin) -> Response:
    """The motors with alerts of which no target is told."""
    with listing.services.database.read() as db:
        missed, entries = targets.uncovered(db), directory.of(db)

    def items(keys: Sequence[tuple[str]]) -> list[dict[str, Any]]:
        return [
            UncoveredMotor(id=id, missed=missed[id], **entries[id]._asdict()).model_dump() for (id,) in keys
        ]

    return listing.of_keys([(id,) for id in sorted(missed)], (str,), items, list(UncoveredMotor.model_fields))


@router.patch("/{id}")
def change_target(id: Id, changes: TargetChanges, services: Context, _: Admin) -> AddedTarget:
    """What waits for it stays. A webhook that moves keeps its secret."""
    cells, secret = _cells(changes.model_dump(exclude_unset=True, exclude={"url"})), None
    if changes.url:
        url, secret = url_and_secret(changes.url)
        cells |= {"url": url, "tested_at": None, "test_error": None, "error": None}
    with services.database.write() as db:
        target = targets.get(db, id)
        if changes.url:
            cells["secret"] = secret and (target.secret or secret)
            cells |= {"wait_s": 0, "retry_s": 0} if target.failures else {}
        if cells:
            db.execute(targets.targets.update().filter_by(name=id).values(cells))
        return _saved(db, services, id, None if target.secret else secret)


@router.delete("/{id}", status_code=204)
def remove_target(id: Id, services: Context, _: Admin) -> None:
    """What still waits for it is dropped."""
    with services.database.write() as db:
        targets.remove(db, id)


@router.post("/{id}/test", status_code=204)
def try_target(id: Id, services: Context, _: Admin) -> None:
    """Send a test now. 502 says why the target did not take it, and so does the list from then on."""
    _send_now(services, id, lambda target: sender_for(target, services).send_test())


@router.get("/{id}/digest", dependencies=[limited("analyses")])
def preview_digest(id: Id, services: Context, _: Admin) -> DigestView:
    """Its digest of the last seven days."""
    with services.database.read() as db:
        target = targets.get(db, id)
    title, text = digest.versions(services, target, services.clock())[0]
    return DigestView(title=title, text=text)


@router.post("/{id}/digest", status_code=204)
def send_digest(id: Id, services: Context, _: Admin) -> None:
    """Send that digest now, as a test is sent. The weekly one comes all the same."""
    _send_now(services, id, lambda target: digest_sending.send(services, target, services.clock()))


@router.post("/{id}/refused/resend", status_code=204)
def resend_refused(id: Id, services: Context, _: Admin) -> None:
    """What the target has refused waits to be sent again."""
    with services.database.write() as db:
        targets.offer_refused(db, id)


@router.delete("/{id}/refused", status_code=204)
def drop_refused(id: Id, services: Context, _: Admin) -> None:
    """What the target has refused is dropped. The alerts stay as they are."""
    with services.database.write() as db:
        targets.drop_refused(db, id)


def target_view(row: StoredRow, services: Services) -> TargetView:
    """The row is one of `targets.WITH_DIGESTS`."""
    scheme, _, rest = row.url.partition(":")
    host = re.split("[/?#]", rest.lstrip("/"))[0].rpartition("@")[2] if row.secret else ""
    return TargetView(
        **row._asdict() | Filter.of(row)._asdict() | {"pages_url": row.pages_url or None},
        kind="webhook" if row.secret else "apprise",
        address=f"{scheme}://{host}…",
        recipients=recipients_of(row),
        links_to=targets.pages_url(row, services.public_url),
    )


def _cells(settings: dict[str, Any]) -> dict[str, Any]:
    """Return settings as the table holds them."""
    lists = {name: list(dict.fromkeys(own)) for name, own in settings.items() if isinstance(own, list)}
    cells = settings | {name: msgspec.json.encode(own).decode() for name, own in lists.items()}
    return cells | ({"pages_url": (cells["pages_url"] or "").rstrip("/")} if "pages_url" in cells else {})


def _saved(db: sa.Connection, services: Services, name: str, new_secret: str | None) -> AddedTarget:
    target = targets.get(db, name)
    if target.severity == "none" and not target.digest_day:
        raise InputError(
            "digest_day: choose one, since a target with no alerts and no digest would get nothing"
        )
    digest_schedule.follow(db, target, services.clock())
    return AddedTarget(**dict(target_view(targets.get(db, name), services)), secret=new_secret)


def _send_now(services: Services, name: str, send: Callable[[StoredRow], None]) -> None:
    with services.database.read() as db:
        target = targets.get(db, name)
    error = None
    try:
        send(target)
    except sa.exc.SQLAlchemyError:
        raise
    except Exception as raised:
        error = str(unexpected(raised))
    with services.database.write() as db:
        targets.tested(db, name, services.clock(), error)
    if error:
        raise HTTPException(502, error)
