"""A motor as the API and the pages show it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa
from pydantic import Field

from motorwatch_cloud.analysis import series_limits
from motorwatch_cloud.availability.motor_status import MotorState, MotorStatus
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import nameplates
from motorwatch_core.data.times import iso
from motorwatch_core.plant.motor import Motor
from motorwatch_models.files.nameplate import warnings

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
    checked: list[str] = Field(description="What its present measurements are checked for.")
    not_checked: dict[str, str] = Field(description="What they cannot be checked for, each with the reason.")
    train_version: str = Field(
        description="It changes with `train` and `points`. `PATCH` takes it as `seen`."
    )


def motor_view(db: sa.Connection, status: MotorStatus) -> MotorView:
    fields = motor_fields(status)
    warn_of_idle_limits(db, [fields])
    stored = {name: msgspec.json.decode(raw) for name, raw in fields.items() if isinstance(raw, msgspec.Raw)}
    times = {name: time for name, (time, _) in status.channels().items()}
    return MotorView(**fields | stored | {"latest_times": times})


def warn_of_idle_limits(db: sa.Connection, motors: Sequence[dict[str, Any]]) -> None:
    """Add to the fields of these motors a warning for each limit that matches none of their series."""
    limited = [motor for motor in motors if motor["limits"]]
    sent = series_limits.sent_fields(db, [motor["id"] for motor in limited])
    for motor in limited:
        own = sent.get(motor["id"], ())
        scopes = ((limit["channel"], limit["point"], limit["axis"]) for limit in motor["limits"])
        if idle := [warning for scope in scopes if (warning := series_limits.warning_on(scope, own))]:
            motor["warnings"] = [*motor["warnings"], *idle]


def motor_fields(status: MotorStatus) -> dict[str, Any]:
    """Return the same as JSON, which is faster for long lists. `warn_of_idle_limits` completes it."""
    channels, facts = status.channels(), status.facts
    newest = max(channels.values())[0] if channels else facts.measured_at
    values = {name: value for name, (_, value) in channels.items()}
    # What the monitor last checked is not being checked while nothing that it can judge arrives.
    unwatched = (
        status.state in ("offline", "cannot_assess", "retired") and status.state != status.condition.state
    )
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
        "checked": [] if unwatched else status.condition.checked,
        "not_checked": status.condition.not_checked,
    }


@lru_cache(maxsize=nameplates.MOST_REMEMBERED)
def _nameplate_fields(stored: str) -> dict[str, Any]:
    nameplate = nameplates.parse(stored)
    added = {"warnings": warnings(nameplate), "train_version": nameplates.train_version(nameplate)}
    return nameplate.model_dump(mode="json") | added
