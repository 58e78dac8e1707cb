"""Says which series each tag of a historian's table goes into. Two tags never share one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from hashlib import blake2b

from msgspec.structs import replace

from motorwatch_cloud.series import edits
from motorwatch_cloud.series.edits import Changes
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.series.sources import Source, SourceKey
from motorwatch_core.data.headers import key_of
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.data.units import SAME, Conversion, conversion, spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.plant import historian
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.field_naming import channel_of_header, is_one_of_several_phases, on_axis
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.plant.series import Meaning
from motorwatch_models.files.history.tags import Tag, spelled
from motorwatch_models.files.readings import is_measured

TagMap = Mapping[str, Changes | None]  # This is what a user says of each tag. None leaves it out.
_ALL_OTHERS = "*"  # In a map, this stands for the tags that it does not name.
_OF_EVERY_READING = ("time", "boot", "seq")  # No field may have these names.
_NAMES_SHOWN = 5


@dataclass
class Target:
    source: SourceKey
    field: str
    meaning: Meaning
    unit: str  # This is the tag's, if the table or the user states one.
    conversion: Conversion = SAME  # It turns the tag's values into the series' unit.


def targets(motor: str, tags: Sequence[Tag], mapped: TagMap, stored: Sequence[Source]) -> dict[int, Target]:
    """Return them by the number of each tag that is to be imported. `stored` is the motor's history."""
    said, found = _said_of(motor, tags, mapped), {}
    keys = [tag.header.key for tag in tags]
    for number, changes in said.items():
        try:
            found[number] = _target(motor, tags[number], changes, keys)
        except InputError as error:
            raise InputError(f"tag {tags[number].name}: {error}") from None
    known = {
        (source.key, name): meaning
        for source in stored
        for name, meaning in zip(source.fields.names, source.fields.meanings, strict=True)
    }
    _tell_apart(found, tags, known)
    for number, target in found.items():
        _fit(target, tags[number], said[number], known.get((target.source, target.field)))
    return found


def _said_of(motor: str, tags: Sequence[Tag], mapped: TagMap) -> dict[int, Changes]:
    """Of a table with several motors, only this one's tags are taken, and those that are mapped."""
    by_name = {spelled(name): changes for name, changes in mapped.items()}
    owners, said = {key_of(tag.motor) for tag in tags}, {}
    used: set[str | None] = {_ALL_OTHERS}
    for number, tag in enumerate(tags):
        names = [spelled(tag.name), spelled(tag.header.text), tag.header.key]
        is_own = len(owners) == 1 or key_of(tag.motor) == key_of(motor)
        name = next((name for name in (names if is_own else names[:1]) if name in by_name), None)
        changes = by_name[name] if name is not None else by_name.get(_ALL_OTHERS, {}) if is_own else None
        used.add(name)
        if changes is not None and tag.values:
            said[number] = changes
    # One map may serve several files, so a name that the table lacks is a typo only beside an unmapped tag.
    if None in used and (unknown := [name for name in mapped if spelled(name) not in used]):
        near = get_close_matches(unknown[0], [tag.name for tag in tags], _NAMES_SHOWN, 0)
        raise InputError(f"tags: the table has no tag {unknown[0]!r}; it has {', '.join(near)}")
    if not said and len(owners) > 1:
        listed = ", ".join(list(dict.fromkeys(tag.motor for tag in tags))[:_NAMES_SHOWN])
        raise InputError(f"the table is of several motors ({listed}), and none is {motor!r}; map its tags")
    if not said:
        raise InputError("every tag that has values is left out")
    return said


def _target(motor: str, tag: Tag, changes: Changes, keys: Sequence[str]) -> Target:
    """A tag that is a channel is stored under that channel's name and unit, as a node would send it."""
    header, changes = tag.header, dict(changes)
    point = changes.pop("point", None) or tag.point
    is_plain = channel_of_header(header) and not is_one_of_several_phases(header.key, keys)
    name, unit = (is_plain and channel_of_header(header)) or (_own_name(header.key), header.unit)
    name, unit = on_axis(name, tag.axis), changes.get("unit") or unit
    meaning = meaning_of(f"{name} ({unit})" if unit else name)
    if not meaning.quantity:
        meaning = replace(meaning, channel=name, unit=spell_unit(unit))
        if not (is_measured(header) or header.key.isdigit()):  # It is a state, an alarm or the like.
            meaning = replace(meaning, role="recorded")
    unit = unit or (meaning.unit if meaning.to_channel_unit != SAME else "")
    if changes:
        meaning = edits.edited(Series(0, 0, "", "", name, "", meaning, None, 0, None), changes)
    if meaning.quantity and (changes.keys() & {"channel", "axis"} or name in QUANTITIES):
        name = _own_name("_".join(filter(None, [meaning.channel, meaning.axis])))
        unit = meaning.unit if unit or meaning.to_channel_unit != SAME else ""
        meaning, point = replace(meaning, unit=meaning.quantity.unit), point or meaning.point or ""
    elif changes.get("channel"):
        name = _own_name("_".join(filter(None, [meaning.channel, meaning.axis])))
    origin = re.sub(r"[^\w .-]", "_", tag.node.removeprefix(historian.PREFIX))[:MAX_NAME_LENGTH] or motor
    source = SourceKey(motor, historian.node_of(origin), point or DRIVE_END)
    is_placed = bool(point) and (point != tag.point or not meaning.point)
    return Target(source, name, replace(meaning, point=None) if is_placed else meaning, unit)


def _own_name(key: str) -> str:
    """A long path keeps its end, which says the most, and a digest of the whole."""
    if not key or key in _OF_EVERY_READING:
        return f"tag_{key}".rstrip("_")
    if len(key) <= MAX_NAME_LENGTH:
        return key
    digest = blake2b(key.encode(), digest_size=3).hexdigest()
    return f"{digest}_{key[len(digest) + 1 - MAX_NAME_LENGTH :]}"


def _tell_apart(
    found: Mapping[int, Target], tags: Sequence[Tag], known: Mapping[tuple[SourceKey, str], Meaning]
) -> None:
    """Two like sensors at one place keep their tags' names and units, also when one later comes alone."""
    for with_unit in (False, True):
        counts = Counter((one.source, one.field) for one in found.values())
        for number, target in found.items():
            tag, meaning = tags[number], target.meaning
            own = _own_name(key_of(" ".join((tag.header.key, tag.axis, tag.header.unit * with_unit))))
            earlier = known.get((target.source, own))
            is_known = earlier and replace(earlier, unit=meaning.unit) == meaning
            if is_known or counts[target.source, target.field] > 1:
                target.field, target.meaning = own, replace(meaning, unit=target.unit or meaning.unit)
    taken: dict[tuple[SourceKey, str], int] = {}
    for number, target in found.items():
        if (other := taken.setdefault((target.source, target.field), number)) != number:
            raise InputError(
                f"the tags {tags[other].name} and {tags[number].name} would be one series; "
                "give one of them another point, or leave it out"
            )


def _fit(target: Target, tag: Tag, changes: Changes, stored: Meaning | None) -> None:
    """A series that exists keeps its meaning, which a user may have corrected."""
    for part in sorted(changes.keys() & {"channel", "axis", "role"}) if stored else ():
        if (own := getattr(stored, part)) != getattr(target.meaning, part):
            raise InputError(
                f"tag {tag.name}: its series {target.field} has the {part} {own}; change it or the map"
            )
    target.meaning = stored or target.meaning
    if not (converts := conversion(target.unit, target.meaning.unit)):
        raise InputError(
            f"tag {tag.name}: it is in {target.unit}, and its series in {target.meaning.unit or 'no unit'}; "
            "change the series' unit, or map the tag to another channel"
        )
    target.conversion = converts
