"""Says what each column of a historian's table holds. A long table is a wide one whose rows name a tag."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from motorwatch_core.data.spelling import CLOCK, is_number
from motorwatch_core.data.units import find_unit
from motorwatch_core.errors import InputError
from motorwatch_models.files.history.quality import could_be_quality
from motorwatch_models.files.layout import is_time
from motorwatch_models.files.readings import is_measured
from motorwatch_models.files.row_groups import label_columns
from motorwatch_models.files.table import Table

_TIME = re.compile(
    r"(.+_)?(t|ts|time|date|date_?time|time_?stamp|epoch|zeit|zeitstempel|datum|uhrzeit)(_.+)?"
)
_PLAIN_TIME = re.compile(
    r"((unix|epoch|local|utc)_?)?(t|ts|time|date|date_?time|(t|time)_?stamp|epoch)(_\w{1,3})?"
)
# These are the names of a column of tags, the likeliest first.
_TAGS = (
    r"(pi_?)?tag_?(name|path)?|pi_?point|(var|value)_?name",
    r"(signal|channel|parameter|metric|field|variable|item|attribute|series|quantity|data_?point)_?(name|path)?",
    r"name|messstelle|topic|path|address|entity_id|key",
    r"(tag|signal|channel|parameter|variable|item|value)_?id|measurement|sensor_?(id|name)?|point_?(id|name)?",
)
_VALUES = (
    r"((tag|var|float|real|double|numeric|process)_?)?value|val|wert|messwert|reading",
    r"average|avg|mean|state",
)
_QUALITIES = (
    r"opc_?quality",
    r"(data_?|value_?)?quality(_?code)?|qualität|data_?integrity",
    r"status(_?code)?|(is_?)?good|validity",
)
_UNITS = (r"units?|uom|eng(ineering)?_?units?|einheit|units_?abbreviation",)
_MOTORS = (r"(motor|machine|asset|equipment)(_id|_name)?",)
_DEVICES = (r"device(_id|_name)?",)
_NUMBERING = re.compile(r"|0|(.+_)?id|unnamed_\d+|((row|sample)_)?(row|index|idx|n|no|nr|number)|seq|boot")
_OWN_QUALITY = re.compile(r"(.+?)_?(quality|status|q)")
_SECOND_TIME_WORDS = re.compile(r"(?<![a-z])(time|timestamp|zeit)(?![a-z])")


class NoTimesError(InputError):
    """A table has no column of times, as is usual for the cover sheet of a workbook."""


@dataclass(frozen=True)
class ValueColumn:
    at: int
    times: tuple[int, ...]  # This is one column, or a date and a time of day.
    quality: int | None
    whole: int | None  # Ignition keeps the values of whole-numbered tags in a column of their own.


@dataclass
class Columns:
    values: list[ValueColumn] = field(default_factory=list)
    # These columns say whose values a row holds: its `tag`, `unit`, `motor`, `node`, `point` and `axis`.
    labels: dict[str, int] = field(default_factory=dict)
    ignored: list[int] = field(default_factory=list)


def find_columns(head: Table) -> Columns:
    filled = [at for at, header in enumerate(head.headers) if header.text or head.first_cells(at)]
    clocks = _clocks(head)
    if not any(header.key for header in head.headers):
        raise InputError("the table needs a header row: the time and a name for each tag, or time,tag,value")
    left = [at for at in filled if not any(at in clock for clock in clocks) and not _holds_times(head, at)]
    value, labels = _named(head, _VALUES, left), dict[str, int]()
    texts = [at for at in left if head.first_cells(at) and not head.is_numeric(at)]
    places = label_columns(head)
    tag = _named(head, _TAGS, [at for at in texts if at not in places.values()] if value is None else left)
    kinds = {"tag": tag, "unit": _named(head, _UNITS, texts), "motor": _named(head, _MOTORS, left)}
    for kind, at in (*kinds.items(), *places.items(), ("node", _named(head, _DEVICES, left))):
        if at in left and at not in labels.values():
            labels.setdefault(kind, at)
    left = [at for at in left if at not in labels.values()]
    quality = _named(head, _QUALITIES, [at for at in left if value is not None or _is_quality(head, at)])
    own_qualities = _own_qualities(head, left)
    left = [at for at in left if at != quality and at not in own_qualities.values()]
    if value is not None and len(unnamed := [at for at in left if at != value and at in texts]) == 1:
        labels.setdefault("tag", unnamed[0])  # Beside the time and the value, it can be little else.
    left = [at for at in left if at not in labels.values()]
    measured = [value] if value is not None and "tag" in labels else [at for at in left if _is_tag(head, at)]
    if not measured:
        raise InputError("no column holds measured values")
    _check_names(head, measured)
    whole = _named(head, ["int_?value"], left) if measured == [value] else None
    if len(measured) > 1:
        labels.pop("unit", None)
        if (
            "tag" in labels and "node" not in labels
        ):  # Each row is then a reading of the sensor that it names.
            labels["node"] = labels.pop("tag")
    return Columns(
        [ValueColumn(at, _clock_of(at, clocks), own_qualities.get(at, quality), whole) for at in measured],
        labels,
        [at for at in left if at not in measured and at != whole],
    )


def _check_names(head: Table, measured: list[int]) -> None:
    names = [head.headers[at].text for at in measured]
    counts = Counter(map(str.lower, names))
    for name in names:
        if counts[name.lower()] > 1:
            raise InputError(f"two columns are named {name!r}; name each after its tag")
        if head.titles and len(name) > 1 and name.lower() != "rpm" and find_unit(name):
            raise InputError(f"{name!r} is a unit and no tag; put it in the header, as in `TT101 ({name})`")


def _is_tag(head: Table, at: int) -> bool:
    """A tag may be known by a number alone. Row numbers, ids and states in words are no tags."""
    header = head.headers[at]
    return is_measured(header) or (head.is_numeric(at) and not _NUMBERING.fullmatch(header.key))


def _named(head: Table, patterns: Collection[str], among: list[int]) -> int | None:
    found = (at for pattern in patterns for at in among if re.fullmatch(pattern, head.headers[at].key))
    return next(found, None)


def _holds_times(head: Table, at: int) -> bool:
    cells = head.first_cells(at)
    return bool(cells) and is_time(cells[0]) and (not is_number(cells[0]) or cells[0].count(".") == 2)


def _clocks(head: Table) -> list[tuple[int, ...]]:
    """Return the table's columns of time. Some exports give each tag its own, to the left of its values."""
    keys = {at: header.key for at, header in enumerate(head.headers) if head.first_cells(at)}
    dated = [at for at in keys if _holds_times(head, at)]
    plain = [
        at for at, key in keys.items() if _PLAIN_TIME.fullmatch(key) and (at in dated or head.is_numeric(at))
    ]
    named = [at for at in dated if _TIME.fullmatch(keys[at])]
    of_day = [at for at in dated if CLOCK.fullmatch(head.first_cells(at)[0])]
    likeliest = [at for at in plain if at in dated] + named + dated + plain
    if (first := next((at for at in likeliest if at not in of_day), None)) is None:
        raise NoTimesError("no column holds dates and times; name it `time`")
    if of_day and (first + 1 in of_day or len(of_day) == 1):
        return [(first, first + 1 if first + 1 in of_day else of_day[0])]
    others = [
        at for at in named if _SECOND_TIME_WORDS.search(keys[at]) and at > first and at - 1 not in dated
    ]
    is_paired = all(at + 1 < len(head.headers) and at + 1 not in dated for at in (first, *others))
    is_long = _named(head, _TAGS, list(keys)) is not None
    return [(at,) for at in (first, *others)] if is_paired and not is_long else [(first,)]


def _clock_of(at: int, clocks: list[tuple[int, ...]]) -> tuple[int, ...]:
    return max((clock for clock in clocks if clock[0] < at), default=clocks[0])


def _is_quality(head: Table, at: int) -> bool:
    """In a wide table, a `status` may as well say whether the motor runs."""
    return "qualit" in head.headers[at].key or any(map(could_be_quality, head.first_cells(at)))


def _own_qualities(head: Table, left: list[int]) -> dict[int, int]:
    """Return by a tag's column that of its quality, which bears its name or stands next to it."""
    by_key, found = {head.headers[at].key: at for at in left}, {}
    plain = [at for at in left if re.fullmatch("|".join(_QUALITIES), head.headers[at].key)]
    for at in left:
        if at in plain:
            owner = at - 1 if len(plain) > 1 and _named(head, _VALUES, left) is None else None
        elif own := _OWN_QUALITY.fullmatch(head.headers[at].key):
            owner = by_key.get(own[1], by_key.get(f"{own[1]}_value"))
        else:
            continue
        if owner is not None and _is_quality(head, at):
            found[owner] = at
    return found
