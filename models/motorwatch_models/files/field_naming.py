"""Gives a table's column the name of a field, under which it means what its header means over MQTT."""

from collections.abc import Collection, Sequence

from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.quantities import NODE_CHANNELS, QUANTITIES, unit_of
from motorwatch_core.data.units import SAME, Conversion, conversion
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_EXTRA_CHANNELS, MAX_NAME_LENGTH
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.points import axis_name
from motorwatch_core.plant.series import Meaning

# A header with these words is still the plain channel. Users' models know their inputs by name, so one more
# word here would take a column away from a model that was trained on it.
_FILLER = {"motor", "shaft", "rotor", "supply", "line", "relative", "overall", "level", "rms", "avg", "mean"}


def meaning_in(header: Header) -> Meaning:
    """Return what a column means. Its unit may have come from its cells, or from a row beneath."""
    return meaning_of(f"{header.key} ({header.unit})" if header.unit else header.key)


def node_channel_of(header: Header) -> tuple[str, str] | None:
    """Return the node's channel that a header names with no point or axis, and the column's unit."""
    words = [word for word in header.key.split("_") if word not in _FILLER]
    for channel in NODE_CHANNELS:
        names = (channel, *QUANTITIES[channel].synonyms)
        suffix = "_".join(word for word in words if word not in names)
        if words and words[0] in names and conversion(suffix, unit_of(channel)):
            return channel, header.unit or suffix
    return None


def name_fields(headers: Sequence[Header]) -> dict[str, tuple[int, Conversion]]:
    """Return for each field the index of its header, and what turns that column into the field's unit."""
    meanings = [meaning_in(header) for header in headers]
    voltage_phases = {meaning.axis for meaning in meanings if meaning.channel == "voltage" and meaning.axis}
    fields: dict[str, tuple[int, Conversion]] = {}
    for at in sorted(range(len(headers)), key=lambda at: headers[at].key not in NODE_CHANNELS):
        channel, unit = node_channel_of(headers[at]) or ("", "")
        # `voltage_v` is the voltage in volts, unless another phase stands beside it.
        is_phase = channel == "voltage" and meanings[at].axis and len(voltage_phases) > 1
        converts = channel and not is_phase and channel not in fields and conversion(unit, unit_of(channel))
        if converts:
            fields[channel] = at, converts
        else:
            fields[_own_name(headers[at], fields, with_unit=bool(channel and not is_phase))] = at, SAME
    if len(fields.keys() - NODE_CHANNELS) > MAX_EXTRA_CHANNELS:
        raise InputError(f"more than {MAX_EXTRA_CHANNELS} columns beside the standard channels; delete some")
    return fields


def on_axis(field: str, axis: str) -> str:
    """Return a field's name in a row that names an axis. What has no direction keeps its name."""
    meaning = meaning_of(field)
    if not axis or meaning.axis or meaning.role == "recorded":
        return field
    if not meaning.quantity or meaning.channel in ("vibration", "acceleration"):
        suffix = f"_{axis_name(axis)}"
        return field[: max(0, MAX_NAME_LENGTH - len(suffix))] + suffix
    phased = f"{field}_{key_of(axis)}"
    return phased if meaning_of(phased).axis else field


def _own_name(header: Header, taken: Collection[str], with_unit: bool) -> str:
    """The unit becomes part of the name where the name would mean something else without it."""
    meant = meaning_in(header)
    suffixed = key_of(f"{header.key} {header.unit.replace('%', 'pct')}")
    names = [name[:MAX_NAME_LENGTH] for name in (header.key, suffixed)][with_unit:]
    if all(name in taken for name in names):
        raise InputError(f"two columns are named {header.text!r}; rename one")
    for name in (*names, f"{header.key} ({header.unit.lower()})"[:MAX_NAME_LENGTH]):
        read = meaning_of(name)
        if name not in taken and (read == meant or not (read.quantity or meant.quantity)):
            return name
    raise InputError(f"the column {header.text!r} would lose its unit; give it a shorter name")
