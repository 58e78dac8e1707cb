"""A motor as the API and the pages show it."""

from functools import lru_cache
from typing import Any

import msgspec
from pydantic import Field

from motorwatch_cloud.availability.motor_status import MotorState, MotorStatus
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import nameplates
from motorwatch_core.data.times import iso
from motorwatch_core.plant.motor import Motor

_iso = lru_cache(maxsize=64)(iso)  # A motor's channels mostly share one time.


class MotorView(Motor):
    state: MotorState
    reason: str
    learned: float | None = Field(description="Progress of the baseline, 0 to 1.")
    normal: dict[str, list[float | None]] = Field(description="The baseline's range, by channel.")
    latest: dict[str, float | str] | None = Field(
        description="The newest value of each channel's worst series, and `time`."
    )
    latest_times: dict[str, Time] = Field(description="When each value in `latest` was measured.")
    warnings: list[str]
    not_understood: int = Field(description="How many of its series have a field that is not understood.")


def motor_view(status: MotorStatus) -> MotorView:
    times = {name: time for name, (time, _) in status.channels().items()}
    normal = msgspec.json.decode(status.condition.normal)
    return MotorView(**motor_fields(status) | {"normal": normal, "latest_times": times})


def motor_fields(status: MotorStatus) -> dict[str, Any]:
    """Return the same as JSON, which is faster for long lists."""
    channels, facts = status.channels(), status.facts
    newest = max(channels.values())[0] if channels else facts.measured_at
    values = {name: value for name, (_, value) in channels.items()}
    return {
        **_nameplate_fields(facts.nameplate),
        "id": status.id,
        "baseline_generation": facts.baseline_generation,
        "state": status.state,
        "reason": status.reason,
        "learned": status.condition.learned,
        "normal": status.condition.normal,
        "latest": None if newest is None else {"time": _iso(newest), **values},
        "latest_times": {name: _iso(time) for name, (time, _) in channels.items()},
        "not_understood": facts.not_understood or 0,
    }


@lru_cache(maxsize=nameplates.MOST_REMEMBERED)
def _nameplate_fields(stored: str) -> dict[str, Any]:
    nameplate = nameplates.parse(stored)
    return nameplate.model_dump(mode="json") | {"warnings": nameplates.warnings(nameplate)}
