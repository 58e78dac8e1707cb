"""What motors are chosen and ordered by: their names, areas and criticalities."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args
from weakref import WeakKeyDictionary

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant.areas import folded, is_within, parts_of, with_wider
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.plant.revision import settings
from motorwatch_cloud.store.queries import WholeQuery

Criticality = Literal["high", "normal", "low"]
CRITICALITIES: tuple[Criticality, ...] = get_args(Criticality)

_NAMEPLATES = WholeQuery(sa.select(motors.c.id, motors.c.nameplate))
# A motor that appears with its first message leaves the revision as it is.
_VERSION = sa.select(settings.c.revision, sa.select(sa.func.count()).select_from(motors).scalar_subquery())


class Entry(NamedTuple):
    name: str | None = None
    area: str | None = None
    criticality: Criticality = "normal"  # A motor that has none counts as normal.
    search_text: str = ""


class _Stored(msgspec.Struct, gc=False):
    name: str | None = None
    area: str | None = None
    criticality: Criticality | None = None


_decode = msgspec.json.Decoder(_Stored).decode
_remembered: WeakKeyDictionary[sa.Engine, tuple[object, dict[str, Entry]]] = WeakKeyDictionary()


def of(db: sa.Connection) -> dict[str, Entry]:
    """Return the entries by id, in the order of criticality and name. They are kept until one changes."""
    version = tuple(db.execute(_VERSION).one())
    known, entries = _remembered.get(db.engine, (None, {}))
    if known != version:
        entries = dict(sorted(((id, _entry(id, stored)) for id, stored in _NAMEPLATES.rows(db)), key=_order))
        _remembered[db.engine] = version, entries
    return entries


def chosen(
    db: sa.Connection, area: str | None = None, criticality: Criticality | None = None, search: str = ""
) -> set[str]:
    """Return the motors that pass all of these. Each word of a search is in a motor's id, name or area."""
    entries = of(db)
    areas = {own for own in {one.area for one in entries.values()} if is_within(own, area)}
    found = {
        id for id, one in entries.items() if one.area in areas and criticality in (None, one.criticality)
    }
    for word in folded(search).split():
        found = {id for id in found if word in entries[id].search_text}
    return found


def areas_of(entries: Mapping[str, Entry]) -> list[str]:
    """Return the areas that hold a motor, each before its sub-areas."""
    return with_wider({one.area for one in entries.values()})


def _order(item: tuple[str, Entry]) -> tuple[int, str]:
    id, entry = item
    return CRITICALITIES.index(entry.criticality), (entry.name or id).casefold()


def _entry(motor: str, nameplate: str) -> Entry:
    stored = _decode(nameplate)
    area = "/".join(parts_of(stored.area))
    text = folded(f"{motor} {stored.name or ''} {area}")
    return Entry(stored.name, area or None, stored.criticality or "normal", text)
