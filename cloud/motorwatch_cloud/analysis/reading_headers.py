"""Gives each series of an export the header under which `motorwatch diagnose` reads it as the server does."""

from collections.abc import Mapping
from itertools import count

from msgspec.structs import replace

from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.series import Meaning, SeriesKey


def changed_headers(series: Mapping[SeriesKey, Meaning]) -> dict[SeriesKey, str]:
    """Return the headers of the series whose fields would be misread. No two in one row are the same."""
    changed = {key: meaning for key, meaning in series.items() if _is_misread(key.field, meaning)}
    taken, headers = set(series.keys() - changed.keys()), {}
    for key, meaning in changed.items():
        tried = (_header(meaning, number) for number in count(1))
        headers[key] = next(header for header in tried if key._replace(field=header) not in taken)
        taken.add(key._replace(field=headers[key]))
    return headers


def _is_misread(field: str, meaning: Meaning) -> bool:
    read = meaning_of(field)
    if read.quantity or _has_limits(meaning):
        return read != meaning
    return meaning.role == "recorded" != read.role


def _has_limits(meaning: Meaning) -> bool:
    return meaning.quantity is not None and meaning.role in (meaning.quantity.role, "condition")


def _header(meaning: Meaning, number: int) -> str:
    """It says as much of the point and the axis as a name can. A number tells two like series apart."""

    def written(*words: str | None, unit: str = "") -> str:
        name = "_".join(filter(None, [*words, str(number) if number > 1 else None]))
        return f"{name} ({unit})" if unit else name

    if meaning.quantity and _has_limits(meaning):
        wanted = replace(meaning, role=meaning.quantity.role)
        for axis in meaning.axis, None:
            for point in meaning.point, None:
                for unit in "", meaning.unit:
                    header = written(meaning.channel, point, axis, unit=unit)
                    if meaning_of(header) == replace(wanted, axis=axis, point=point):
                        return header
    # No quantity's name has these words, so they keep the limits away. `condition` would be read as a label.
    kind = "custom" if meaning.role == "condition" else meaning.role
    return written(kind, meaning.channel, meaning.axis, unit=meaning.unit)
