"""Gives a table's column the name of a field, under which it means what its header means over MQTT."""

from collections.abc import Collection, Sequence

from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.quantities import NODE_CHANNELS, unit_of
from motorwatch_core.data.units import SAME, Conversion, conversion
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_EXTRA_CHANNELS, MAX_NAME_LENGTH
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.field_naming import channel_of_header, is_one_of_several_phases
from motorwatch_core.plant.series import Meaning


def meaning_in(header: Header) -> Meaning:
    """Return what a column means. Its unit may have come from its cells, or from a row beneath."""
    return meaning_of(f"{header.key} ({header.unit})" if header.unit else header.key)


def channel_in(header: Header) -> tuple[str, str] | None:
    """Return a column's channel and unit. An acceleration is left out, as it is mostly a waveform's."""
    meaning = meaning_in(header)
    is_known = meaning.quantity and meaning.channel != "acceleration"
    return channel_of_header(header) or ((meaning.channel, meaning.unit) if is_known else None)


def name_fields(headers: Sequence[Header]) -> dict[str, tuple[int, Conversion]]:
    """Return for each field the index of its header, and what turns that column into the field's unit."""
    keys = [header.key for header in headers]
    fields: dict[str, tuple[int, Conversion]] = {}
    for at in sorted(range(len(headers)), key=lambda at: keys[at] not in NODE_CHANNELS):
        channel, unit = channel_of_header(headers[at]) or ("", "")
        is_phase = is_one_of_several_phases(keys[at], keys)
        converts = channel and not is_phase and channel not in fields and conversion(unit, unit_of(channel))
        if converts:
            fields[channel] = at, converts
        else:
            fields[_own_name(headers[at], fields, with_unit=bool(channel and not is_phase))] = at, SAME
    if len(fields.keys() - NODE_CHANNELS) > MAX_EXTRA_CHANNELS:
        raise InputError(f"more than {MAX_EXTRA_CHANNELS} columns beside the standard channels; delete some")
    return fields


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
