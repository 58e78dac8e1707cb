"""Motors at a glance: the nameplate, the state and the newest values, cheap enough for a whole plant."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from pydantic import Field

from motorwatch_cloud.api.fields import Time
from motorwatch_cloud.availability.overdue import MISSED_INTERVALS
from motorwatch_cloud.plant import motors, retirement
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.series.measurements import latest
from motorwatch_core.data.times import iso
from motorwatch_core.finding import State
from motorwatch_core.plant.motor import Motor, Nameplate

MotorState = Literal[State, "offline", "out_of_service", "retired"]

UNMEASURED_S = 15 * 60  # A node that reports on itself for so long, and measures nothing, watches nothing.
UNMEASURED = "Its node is heard, but sends no present measurements."
_FAILED = nodes.c.status.contains('"failed_sensors":["', autoescape=True)
_TABLE = motors.motors
GLANCES = (
    sa.select(
        _TABLE.c.id,
        *motors.SETTINGS,
        _TABLE.c.condition,
        _TABLE.c.out_of_service,
        latest.c.time,
        latest.c.channels,
        sa.func.count(nodes.c.id),
        sa.func.count(nodes.c.last_seen),
        sa.func.count(nodes.c.offline_since),
        sa.func.max(nodes.c.last_seen),
        sa.func.min(nodes.c.live_since),
        sa.func.max(nodes.c.live_reports),
        sa.func.max(sa.case((_FAILED, nodes.c.status))),
    )
    .outerjoin(latest, latest.c.motor == _TABLE.c.id)
    .outerjoin(nodes, nodes.c.motor == _TABLE.c.id)
    .group_by(_TABLE.c.id, latest.c.motor)
)


class MotorView(Motor):
    state: MotorState
    reason: str
    learned: float | None = Field(description="Progress of the baseline, 0 to 1.")
    normal: dict[str, list[float | None]] = Field(description="The baseline's range, by channel.")
    latest: dict[str, float | str] | None = Field(description="Each channel's newest value, and `time`.")
    latest_times: dict[str, Time] = Field(description="When each value in `latest` was measured.")
    warnings: list[str]


class _Judged(msgspec.Struct, gc=False):
    state: State = "learning"
    reason: str = "Waiting for measurements."
    learned: float | None = 0.0
    normal: msgspec.Raw = msgspec.Raw(b"{}")


_decode_judged = msgspec.json.Decoder(_Judged).decode
_decode_channels = msgspec.json.Decoder(dict[str, tuple[float, float]]).decode
_iso = lru_cache(maxsize=64)(iso)  # A motor's channels mostly share one time.


class Glance(msgspec.Struct, gc=False):
    settings: tuple[str, str, int]  # What `motors.to_motor` takes.
    motor: Motor
    state: MotorState
    reason: str
    judged: _Judged
    time: float | None
    stored_channels: str | None
    lapse: str | None  # How its nodes, while heard, fail to measure.

    def channels(self) -> dict[str, tuple[float, float]]:
        """The time and the value of each channel's newest reading."""
        return _decode_channels(self.stored_channels or "{}")

    def view(self) -> MotorView:
        times = {name: time for name, (time, _) in self.channels().items()}
        normal = msgspec.json.decode(self.judged.normal)
        return MotorView(**self.fields() | {"normal": normal, "latest_times": times})

    def fields(self) -> dict[str, Any]:
        """The same as JSON, for long lists."""
        channels = self.channels()
        newest = max(channels.values())[0] if channels else self.time
        values = {name: value for name, (_, value) in channels.items()}
        return _nameplate_fields(*self.settings) | {
            "state": self.state,
            "reason": self.reason,
            "learned": self.judged.learned,
            "normal": self.judged.normal,
            "latest": None if newest is None else {"time": _iso(newest)} | values,
            "latest_times": {name: _iso(time) for name, (time, _) in channels.items()},
        }


def glance(row: Sequence[Any]) -> Glance:
    """The monitor speaks only when it gets a measurement, so its last word does not hold without them."""
    id, nameplate, generation, condition, out_of_service, time, channels, *hearing = row
    placed, heard, offline, last_seen, live_since, live_reports, failing = hearing
    judged = _decode_judged(condition or "{}")
    said: tuple[MotorState, str] = judged.state, judged.reason
    lapse = None
    if failing:
        lapse = (
            f"Its node reports failed sensors: {', '.join(msgspec.json.decode(failing)['failed_sensors'])}."
        )
    elif time and live_since:
        usual_s = (time - live_since) / live_reports
        lapse = UNMEASURED if last_seen - time > max(UNMEASURED_S, MISSED_INTERVALS * usual_s) else None
    if out_of_service:
        retired = not placed and retirement.is_retired(out_of_service)
        said = "retired" if retired else "out_of_service", out_of_service
    elif heard and heard == offline:
        said = "offline", "None of its nodes is being heard."
    elif time is not None and not heard:
        said = "cannot_assess", "Its node has not been heard yet." if placed else "No node is on this motor."
    elif lapse == UNMEASURED:
        said = "cannot_assess", UNMEASURED
    elif lapse and judged.state != "fault":
        said = "sensor_fault", lapse
    settings = id, nameplate, generation
    return Glance(settings, motors.to_motor(*settings), *said, judged, time, channels, lapse)


def names(db: sa.Connection, *chosen: sa.ColumnElement[bool]) -> dict[str, str | None]:
    rows = db.execute(sa.select(_TABLE.c.id, *motors.SETTINGS).where(*chosen).order_by(_TABLE.c.id))
    return {row[0]: motors.to_motor(*row).name for row in rows.all()}


def warnings(motor: Nameplate) -> list[str]:
    return [
        f"The {end.replace('_', '-')} bearing {bearing!r} is not in the catalogue, or differs by maker, so a "
        "damaged part cannot be named. Add its maker, or give its orders (bpfo, bpfi, bsf, ftf)."
        for end, bearing in motor.bearings.items()
        if bearing is not None and motor.orders(end) is None
    ]


@lru_cache(maxsize=20_000)
def _nameplate_fields(*settings: Any) -> dict[str, Any]:
    motor = motors.to_motor(*settings)
    return motor.model_dump(mode="json") | {"warnings": warnings(motor)}
