"""Works out the own limits under which levels that have raised an alert are normal."""

from collections.abc import Mapping, Sequence

from motorwatch_cloud.plant.own_limits import Scope, unit_of_limit
from motorwatch_core.data.notches import moved
from motorwatch_core.finding import PassedLimit
from motorwatch_core.plant.own_limits import Limit
from motorwatch_core.plant.points import axis_name, spoken

_WARNING_NOTCHES = 0.55  # Beyond the level. For a vibration, that is a quarter more.
_CRITICAL_NOTCHES = 1.0  # At least so far beyond the new warning.


def widened(
    limits: Sequence[Limit], passed: Sequence[PassedLimit], units: Mapping[str, str]
) -> tuple[list[Limit], list[str]]:
    """Return a motor's limits with one for each series that has passed its own, and a sentence on each.

    `units` has the unit of each of the motor's channels, in which the sentences are.
    """
    by_scope, told = {limit.scope: limit for limit in limits}, []
    for one in passed:
        sign, side = (-1, "low_") if one.low else (1, "")
        warning = moved(one.channel, one.level, sign * _WARNING_NOTCHES)
        critical = moved(one.channel, _rounded(warning), sign * _CRITICAL_NOTCHES)
        (factor, offset), name = one.from_field, one.field or one.channel
        warning, critical = (_rounded((level - offset) / factor) for level in (warning, critical))
        if one.critical is not None and sign * (kept := (one.critical - offset) / factor) > sign * critical:
            critical = float(f"{kept:.12g}")
        old = by_scope.get(_scope(one))
        fields = old.model_dump() if old else {"channel": name, "point": one.point, "axis": one.axis}
        new = Limit(**fields | {f"{side}warning": warning, f"{side}critical": critical})
        by_scope[new.scope] = new
        series = f"{spoken(name)}{f' {one.axis}' * bool(one.axis)} at the {spoken(one.point)}"
        unit = unit_of_limit(one.channel) or units.get(one.channel, "")
        levels = f"{warning * factor + offset:g} and {critical * factor + offset:g} {unit}".strip()
        told.append(f"The {'low ' * one.low}limits of {series} are now {levels}.")
    return list(by_scope.values()), told


def replaced(limits: Sequence[Limit], passed: Sequence[PassedLimit]) -> list[Limit]:
    """Return those of a motor's limits whose levels `widened` would overwrite."""
    scopes = set(map(_scope, passed))
    return [limit for limit in limits if limit.scope in scopes]


def _scope(one: PassedLimit) -> Scope:
    return one.field or one.channel, one.point, one.axis and axis_name(one.axis)


def _rounded(level: float) -> float:
    return float(f"{level:.3g}")
