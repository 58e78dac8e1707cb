"""Says under which field a value is stored, alike for a message's key and for a column's header."""

from collections.abc import Collection
from functools import lru_cache

from motorwatch_core.data.headers import Header
from motorwatch_core.data.quantities import NODE_CHANNELS, QUANTITIES, SHAKING, unit_of
from motorwatch_core.data.units import conversion
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.points import AXES

# A header with these words is still the plain channel. Users' models know their inputs by name, so one more
# word here would take a column away from a model that was trained on it.
_FILLER = {"motor", "shaft", "rotor", "supply", "line", "relative", "overall", "level", "rms", "avg", "mean"}


@lru_cache(maxsize=1024)
def channel_of_key(key: str) -> tuple[str, str]:
    """Return the node's channel and the unit in a key such as `temperature (°f)`, or else the key."""
    header = Header.parse(key)
    for channel in NODE_CHANNELS:
        suffix, own = header.key.removeprefix(channel), unit_of(channel)
        if suffix != header.key and conversion(suffix, own) and conversion(header.unit, own):
            return channel, header.unit or suffix
    return key, ""


def channel_of_header(header: Header) -> tuple[str, str] | None:
    """Return the node's channel and the unit of a column. Unlike a key, a header may be a synonym."""
    words = [word for word in header.key.split("_") if word not in _FILLER]
    for channel in NODE_CHANNELS:
        names = (channel, *QUANTITIES[channel].synonyms)
        suffix = "_".join(word for word in words if word not in names)
        if words and words[0] in names and conversion(suffix, unit_of(channel)):
            return channel, header.unit or suffix
    return None


def is_one_of_several_phases(field: str, fields: Collection[str]) -> bool:
    """Say whether a voltage keeps its name. Alone, `voltage_v` is the voltage in volts."""
    others = [one for one in fields if "volt" in one and one != field and len(one) <= MAX_NAME_LENGTH]
    if not others or (own := meaning_of(field)).channel != "voltage" or not own.axis:
        return False
    return any(
        one.channel == "voltage" and one.axis not in (None, own.axis) for one in map(meaning_of, others)
    )


@lru_cache(maxsize=4096)
def on_axis(field: str, axis: str) -> str:
    """Return a field's name in a reading that names an axis. What has no direction keeps its name."""
    meaning = meaning_of(field)
    if not axis or meaning.axis or meaning.role == "recorded":
        return field
    if not meaning.quantity or meaning.channel in SHAKING:
        suffix = f"_{AXES[axis]}" if axis in AXES else f"_axis_{axis}"[: MAX_NAME_LENGTH // 2]
        return field[: MAX_NAME_LENGTH - len(suffix)] + suffix
    phased = f"{field}_{axis}"
    return phased if len(phased) <= MAX_NAME_LENGTH and meaning_of(phased).axis else field
