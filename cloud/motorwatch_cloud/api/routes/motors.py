from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict

from motorwatch_cloud.alerts import handling
from motorwatch_cloud.analysis.series_limits import LevelName, defaults_of
from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Area, Comment, Id, Search
from motorwatch_cloud.api.listing import Listing, Page, csv_columns
from motorwatch_cloud.api.motor_views import MotorView, motor_fields, motor_view, warn_of_idle_limits
from motorwatch_cloud.api.problems import UnconfirmedError
from motorwatch_cloud.api.routes.series import LevelView
from motorwatch_cloud.availability import motor_status
from motorwatch_cloud.plant import directory, motors, nameplates, placing
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.series.latest import newest_time
from motorwatch_cloud.store.bulk import one_of
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_models.files.nameplate import NameplateChanges, TypedNameplate

router = APIRouter(prefix="/motors")

_FIRST_COLUMNS = (
    *("id", "name", "rated_power_kw", "rated_rpm", "rated_current_a", "rated_voltage_v", "supply_hz"),
    *("service_factor", "insulation_class", "mounting", "inverter", "bearings", "baseline_generation"),
    *("state", "reason", "learned", "normal", "latest", "latest_times", "warnings"),
)

SeenTrain = Annotated[
    str | None, Query(description="A 409 follows if its `train_version` is another by now.")
]


class NewMotor(TypedNameplate):
    id: Id


class Service(BaseModel):
    model_config = ConfigDict(extra="forbid")

    in_service: bool
    reason: Comment | None = None


@router.get("", response_model=Page[MotorView])
def list_motors(
    listing: Listing,
    services: Context,
    area: Area = None,
    criticality: Criticality | None = None,
    q: Search = "",
) -> Response:
    def complete(listed: list[dict[str, Any]]) -> None:
        with services.database.read() as db:
            warn_of_idle_limits(db, listed)

    found = motor_status.STATUS_QUERY
    if area or criticality or q:
        with services.database.read() as db:
            chosen = directory.chosen(db, area, criticality) & directory.with_parts(db, q)
        found = found.where(one_of(motors.motors.c.id, chosen))
    return listing.answer(
        found,
        [motors.motors.c.id],
        lambda row: motor_fields(motor_status.from_row(row, services.trouble())),
        lambda: csv_columns(MotorView, _FIRST_COLUMNS),
        complete=complete,
    )


@router.post("", status_code=201)
def add_motor(
    motor: NewMotor,
    services: Context,
    similar: Annotated[bool, Query(description="Add it although another id looks like its own.")] = False,
) -> MotorView:
    """Add a motor. Unlike `PUT`, this never changes one that exists."""
    with services.database.write() as db:
        if motors.stored_nameplates(db, [motor.id]):
            raise ConflictError(f"There is a motor {motor.id} already. Choose another id.", field="id")
        if not similar and (alike := placing.like_motor(db, motor.id)):
            question = f"There is a motor {alike} already. Add {motor.id} as another one?"
            raise UnconfirmedError(question, similar="true")
        motors.put(db, motor.id, motor)
    return get_motor(motor.id, services)


@router.get("/{id}")
def get_motor(id: Id, services: Context) -> MotorView:
    with services.database.read() as db:
        return motor_view(db, motor_status.of_motor(db, id, services.trouble()))


@router.get("/{id}/default-limits")
def get_default_limits(id: Id, services: Context) -> dict[str, dict[LevelName, LevelView]]:
    """By channel, the levels that hold where the motor has no limit of its own."""
    with services.database.read() as db:
        defaults = defaults_of(motors.get(db, id))
    return {
        channel: {
            name: LevelView(**one._asdict(), unit=QUANTITIES[channel].unit) for name, one in own.items()
        }
        for channel, own in defaults.items()
    }


@router.put("/{id}")
def put_motor(id: Id, nameplate: TypedNameplate, services: Context) -> MotorView:
    """Add a motor, or replace its whole nameplate, with its `train`, `points` and `limits`."""
    with services.database.write() as db:
        motors.put(db, id, nameplate)
    return get_motor(id, services)


@router.patch("/{id}")
def patch_motor(id: Id, changes: NameplateChanges, services: Context, seen: SeenTrain = None) -> MotorView:
    """Add a motor, or change only the fields and bearings that are given. Others are given whole."""
    with services.database.write() as db:
        if seen and seen != (version := nameplates.train_version(motors.get(db, id))):
            raise UnconfirmedError(
                f"Since you began, someone has changed the train or the points of {id}. Replace their work "
                "with yours? To see it first, say no and go back to Setup: what you entered is kept.",
                seen=version,
            )
        motors.patch(db, {id: changes})
    return get_motor(id, services)


@router.post("/{id}/relearn")
def relearn(id: Id, services: Context) -> MotorView:
    """Forget the motor's baselines and learn them anew, as after a repair or a change of duty."""
    with services.database.write() as db:
        motors.relearn(db, id, newest_time(db, id))
    return get_motor(id, services)


@router.put("/{id}/service")
def set_service(id: Id, service: Service, services: Context, caller: Operator) -> MotorView:
    """Out of service, a motor's alerts are shelved and notify nobody. Its measurements are still stored."""
    with services.database.write() as db:
        handling.set_service(db, id, service.in_service, Act(services.clock(), caller.name, service.reason))
    return get_motor(id, services)
