"""Says which metrics of a birth are taken, and which field of which node each becomes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from motorwatch_core import limits
from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import ENVELOPES, may_name_a_quantity, meaning_of
from motorwatch_core.plant.points import ENDS
from motorwatch_core.protocol.wire import check_id
from motorwatch_edge.inputs.scaling import Converter, Scaling, converters
from motorwatch_edge.inputs.sparkplug.arrays import ARRAYS, ArrayField
from motorwatch_edge.inputs.sparkplug.births import Birth, Source
from motorwatch_edge.inputs.sparkplug.payloads import BD_SEQ, BOOLEAN, NUMBERS

_PLACEHOLDER = re.compile(r"([-_. ]?)\{(group|edge_node|device|folder)\}")
_TAG_NUMBER = re.compile(r"(?<!\d)(?!1000?(?!\d))\d{3,}")  # A Pt100 or Pt1000 is a kind of thermometer.
_HOUSEKEEPING = ("Node Control/", "Node Info/", "Device Control/", "Device Info/", "Properties/")
# A folder stands for a machine, unless its name says nothing, or says what is measured or where.
_SAYS_NOTHING = {*ENVELOPES, "inputs", "tags", "motor", "sensor", "analog"}
_SAYS_WHERE = re.compile(rf"l[123]|phase_\w+|windings?|stator|ambient|bearings?|{'|'.join(ENDS)}")


def _one_level(text: str) -> str:
    if not text.isprintable() or any(character in text for character in "/+#"):
        raise ValueError("must be one id, without / + or #")
    return text


Id = Annotated[str, Field(max_length=limits.MAX_FILTER_LENGTH), AfterValidator(_one_level)]


class MetricField(Scaling):
    metric: str = Field(
        min_length=1,
        max_length=limits.MAX_METRIC_NAME_LENGTH,
        description="The metric's name. Folders that are left out in front become the node's {folder}.",
    )
    rate: float | None = Field(
        None, gt=0, description="This makes an array a waveform: its samples a second."
    )

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_name(cls, given: Any) -> Any:
        return {"metric": given} if isinstance(given, str) else given


class Plan(NamedTuple):
    nodes: dict[str, dict[str, Converter]]  # Each node has these by the name of the metric.
    arrays: dict[str, dict[str, ArrayField]]  # So it has these.
    errors: list[str]


class _Candidate(NamedTuple):
    metric: str
    name: str
    scaling: Scaling
    rate_hz: float | None = None


class Naming(BaseModel):
    group: Id | None = Field(None, description="Only this group. Leave it empty for all.")
    edge_node: Id | None = Field(None, description="Only this edge node. Leave it empty for all.")
    device: Id | None = Field(None, description="Only this device. Leave it empty for all.")
    node: str = Field(
        "{group}-{edge_node}-{device}-{folder}",
        max_length=limits.MAX_FILTER_LENGTH,
        description="What to call the node. Use {device} alone if the devices have the ids of your motors.",
    )
    fields: dict[str, MetricField] = Field(
        {},
        max_length=limits.MAX_MAPPING_FIELDS,
        description="Leave it empty to take the metrics that are named for what they measure.",
    )

    @field_validator("node")
    @classmethod
    def _makes_an_id(cls, node: str) -> str:
        if "{" in check_id(_PLACEHOLDER.sub("x", node)):
            raise ValueError("may hold only {group}, {edge_node}, {device} and {folder} in braces")
        return node

    @model_validator(mode="after")
    def _has_fields_that_can_be_stored(self) -> Self:
        converters({name: field for name, field in self.fields.items() if not field.rate})
        for name, field in self.fields.items():
            if field.rate:
                ArrayField(name, field, field.rate)
        if len({field.metric for field in self.fields.values()}) < len(self.fields):
            raise ValueError("fields: two have the same metric")
        return self

    def plan(self, source: Source, birth: Birth) -> Plan:
        plan = Plan({}, {}, [])
        if self.device and source.device != self.device:
            return plan
        folders: dict[str, list[_Candidate]] = defaultdict(list)
        for folder, candidate in self._listed(birth, plan.errors) if self.fields else _by_name(birth):
            folders[folder].append(candidate)
        nodes: dict[str, list[_Candidate]] = defaultdict(list)
        for folder, candidates in folders.items():
            if self.fields or any(map(_shows_a_motor, candidates)):
                nodes[self._node_of(source, folder)] += candidates
        for node, candidates in nodes.items():
            if found := _converters([one for one in candidates if not one.rate_hz], plan.errors):
                plan.nodes[node] = found
            if arrays := _arrays(candidates, plan.errors):
                plan.arrays[node] = arrays
        if not self.fields and (array := next(_arrays_of_motors(birth), None)):
            plan.errors.append(f"the array {array!r} is left out; list it in `fields`, with its `rate`")
        if source.device and not nodes and (self.device or (folders and not self.fields)):
            plan.errors.append(f"no metric of {source} is taken; give the names of those to take in `fields`")
        return plan

    def _listed(self, birth: Birth, errors: list[str]) -> Iterator[tuple[str, _Candidate]]:
        wanted = {field.metric: (name, field) for name, field in self.fields.items()}
        for metric, (datatype, unit) in birth.metrics.items():
            levels = metric.split("/")
            at = next((at for at in range(len(levels)) if "/".join(levels[at:]) in wanted), None)
            if at is None:
                continue
            name, field = wanted["/".join(levels[at:])]
            if datatype not in (ARRAYS if field.rate else (*NUMBERS, BOOLEAN)):
                why = (
                    "is not an array"
                    if field.rate
                    else "needs a `rate`"
                    if datatype in ARRAYS
                    else "is not a number"
                )
                errors.append(f"the metric {metric!r} is left out, since it {why}")
                continue
            # The birth's unit is that of the raw number, and so says nothing of a scaled one.
            is_raw = field.scale == 1 and not (field.offset or field.unit or Header.parse(name).unit)
            scaling = field.model_copy(update={"unit": unit}) if is_raw else field
            yield "-".join(levels[:at]), _Candidate(metric, name, scaling, field.rate)

    def _node_of(self, source: Source, folder: str) -> str:
        parts = source._asdict() | {"folder": folder}
        name = _PLACEHOLDER.sub(lambda found: parts[found[2]] and found[1] + parts[found[2]], self.node)
        name = re.sub(r"[/+#]", "_", name).strip("-_. ") or source.edge_node
        if len(name) <= limits.MAX_NAME_LENGTH:
            return name
        digest = blake2b(name.encode(), digest_size=4).hexdigest()
        return f"{digest}-{name[len(digest) + 1 - limits.MAX_NAME_LENGTH :]}"


def _by_name(birth: Birth) -> Iterator[tuple[str, _Candidate]]:
    """Yield each metric that is a number, with the folder that stands for its machine."""
    for metric, (datatype, unit) in birth.metrics.items():
        if datatype in NUMBERS and metric != BD_SEQ and not metric.startswith(_HOUSEKEEPING):
            bracket = (
                max(metric.rfind("("), metric.rfind("[")) if metric.endswith((")", "]")) else len(metric)
            )
            start = metric.rfind("/", 0, bracket) + 1  # A slash in the brackets is that of a unit.
            name = metric[start:]
            machine, words = _parts_of(metric[:start], _is_judged(name, unit))
            yield machine, _Candidate(metric, words + name, _in_unit(unit))


@lru_cache(maxsize=4096)
def _parts_of(path: str, name_has_quantity: bool) -> tuple[str, str]:
    """Return the folders that stand for a machine, and those that belong in front of a metric's name."""
    keyed = ((one, key_of(one)) for one in path.split("/") if one)
    folders, words = [(one, key) for one, key in keyed if key not in _SAYS_NOTHING], ""
    while folders and _describes(folders[-1][1]):
        folder, key = folders.pop()
        if not name_has_quantity or _SAYS_WHERE.fullmatch(key):
            words = f"{folder} {words}"
    return "-".join(folder for folder, _ in folders), words


def _describes(folder: str) -> bool:
    return bool(_SAYS_WHERE.fullmatch(folder) or (folder.isalpha() and meaning_of(folder).quantity))


@lru_cache(maxsize=256)
def _in_unit(unit: str) -> Scaling:
    return Scaling(unit=unit)


def _shows_a_motor(candidate: _Candidate) -> bool:
    """Say whether it is a quantity by which a motor is judged, in whatever unit."""
    return _is_judged(candidate.name, candidate.scaling.unit)


def _is_judged(name: str, unit: str) -> bool:
    """Most of a large birth is ruled out at a glance, or differs from another name only in a tag's number."""
    return may_name_a_quantity(name) and _has_judged_meaning(_TAG_NUMBER.sub("999", name), unit)


@lru_cache(maxsize=limits.MAX_SPARKPLUG_METRICS)
def _has_judged_meaning(name: str, unit: str) -> bool:
    header = Header.parse(name)
    unit = unit or header.unit
    meanings = map(meaning_of, [header.key, f"{header.key} ({unit})"] if unit else [header.key])
    return any(one.quantity and one.role != "recorded" for one in meanings)


def _arrays_of_motors(birth: Birth) -> Iterator[str]:
    return (
        name for name, one in birth.metrics.items() if one.datatype in ARRAYS and may_name_a_quantity(name)
    )


def _arrays(candidates: list[_Candidate], errors: list[str]) -> dict[str, ArrayField]:
    found: dict[str, ArrayField] = {}
    metrics: dict[str, str] = {}  # These are by field.
    for one in candidates:
        if one.rate_hz:
            try:
                _claim(metrics, one.name, one.metric)
                found[one.metric] = ArrayField(one.name, one.scaling, one.rate_hz)
            except InputError as error:
                errors.append(f"the metric {one.metric!r} is left out: {error}")
    return found


def _claim(metrics: dict[str, str], field: str, metric: str) -> None:
    if (other := metrics.setdefault(field, metric)) != metric:
        raise InputError(f"{other!r} is that field already; put {{folder}} in `node`")


def _converters(candidates: list[_Candidate], errors: list[str]) -> dict[str, Converter]:
    """Return them by metric, for as many as fit in a reading. Those that are understood come first."""
    taken: list[_Candidate] = []
    metrics: dict[str, str] = {}  # These are by field.
    for one in sorted(candidates, key=lambda one: not _shows_a_motor(one)):
        if len(taken) == limits.MAX_EXTRA_CHANNELS:
            errors.append(f"{one.metric!r} and further metrics are left out; choose a node's in `fields`")
            break
        try:
            _of_fields(((one.name, one.scaling),))
            _claim(metrics, _key_of_field(one.name), one.metric)
            taken.append(one)
        except InputError as error:
            errors.append(f"the metric {one.metric!r} is left out: {error}")
    try:
        found = _of_fields(tuple((one.name, one.scaling) for one in taken))
    except InputError as error:
        errors.append(f"the metrics beside {candidates[0].metric!r} are left out: {error}")
        return {}
    return {one.metric: found[one.name] for one in taken}


@lru_cache(maxsize=4096)
def _key_of_field(name: str) -> str:
    return Header.parse(name).key


@lru_cache(maxsize=4096)  # A plant's devices are much alike, and all are born again at once.
def _of_fields(fields: tuple[tuple[str, Scaling], ...]) -> dict[str, Converter]:
    return converters(dict(fields))
