"""Applies a user's changes to a series' meaning. Only a known channel or a role makes it understood."""

from msgspec.structs import replace

from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.data.units import conversion, spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.series import Meaning

Changes = dict[str, str | None]  # These are by the name of a part of `Meaning`.


def edited(one: Series, changes: Changes) -> Meaning:
    if one.capture:
        raise ConflictError(f"Series {one.id} is worked out from waveforms, so its meaning is fixed.")
    before = one.meaning
    if "channel" in changes or ("unit" in changes and not before.understood):
        changes = _spelled_out(changes.get("channel") or before.channel, changes)
    meaning = replace(before, **changes)
    said = "role" in changes or changes.get("channel") in QUANTITIES
    if meaning.channel in QUANTITIES and (said or before.understood):
        return _of_the_table(before, changes)
    understood = said or (before.understood and not before.quantity)
    meaning = replace(meaning, unit=spell_unit(meaning.unit), understood=understood)
    if understood and meaning.role == "condition" and meaning.channel == one.field:
        _refuse_unit_with_limits(meaning.unit, changes)
    return meaning


def _spelled_out(name: str, changes: Changes) -> Changes:
    """Read a channel's name as that of a field: `Bearing temp DE` is a channel of the table and a point."""
    if name in QUANTITIES:
        return changes | {"channel": name}
    readings = meaning_of(name), meaning_of(f"{name} ({changes.get('unit') or ''})")
    for read in readings:
        if read.quantity:
            unit = read.unit if read.unit != read.quantity.unit else None
            implied = {"unit": unit, "axis": read.axis, "point": read.point}
            said: Changes = {part: value for part, value in implied.items() if value}
            return said | changes | {"channel": read.channel}
    return changes


def _of_the_table(before: Meaning, changes: Changes) -> Meaning:
    """A channel of the table brings its own unit and role, but `t1 (°F)` keeps the unit that it came with."""
    meaning = replace(before, understood=True, **changes)
    quantity = QUANTITIES[meaning.channel]
    if quantity is not before.quantity:
        outdated = before.quantity and not conversion(before.unit, quantity.unit)
        defaults = {"unit": quantity.unit if outdated else before.unit, "role": quantity.role}
        meaning = replace(meaning, **defaults | changes)
    if not conversion(meaning.unit, quantity.unit):
        raise InputError(
            f"unit: {meaning.unit!r} is no unit of {quantity.name}; {quantity.unit} would be one"
        )
    return replace(meaning, unit=spell_unit(meaning.unit) or quantity.unit)


def _refuse_unit_with_limits(unit: str, changes: Changes) -> None:
    """Whoever gives mm/s expects the limits of a vibration, unless they name a channel of their own."""
    if not unit or "channel" in changes or not changes.keys() & {"unit", "role"}:
        return
    fitting = [
        name for name, one in QUANTITIES.items() if one.role == "condition" and conversion(unit, one.unit)
    ]
    if fitting:
        raise InputError(
            f"channel: say what is measured in {unit}: {' or '.join(fitting)}, "
            "or a name of your own, which has no limits"
        )
