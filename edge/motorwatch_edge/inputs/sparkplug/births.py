"""What births declare, and the file that keeps it, since data names its metrics only by their aliases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgspec

from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.sparkplug.payloads import Metric

_log = QuietLog(__name__)


class Source(NamedTuple):
    """This is a device, or with an empty `device` the edge node itself."""

    group: str
    edge_node: str
    device: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Declared(NamedTuple):
    datatype: int
    unit: str


class Birth(msgspec.Struct, frozen=True):
    metrics: dict[str, Declared]
    names: dict[int, str]  # These are by alias.
    definitions: dict[str, str] = {}  # These are the units of the members of an edge node's templates.
    bd_seq: float | None = None  # An edge node's death must have this number.

    @classmethod
    def of(cls, sent: Sequence[Metric], units: Mapping[str, str], bd_seq: float | None) -> Self:
        """`units` are the edge node's `definitions`. An alias that is given twice names nothing."""
        definitions = {one.name: one.unit for one in sent if one.is_definition and one.unit}
        own = [one for one in sent if one.name and not one.is_definition]
        metrics = {
            one.name: Declared(
                one.datatype, one.unit or definitions.get(one.defined_as) or units.get(one.defined_as, "")
            )
            for one in own
        }
        aliases = {one.name: one.alias for one in own if one.alias is not None}
        uses = Counter(aliases.values())
        names = {alias: name for name, alias in aliases.items() if uses[alias] == 1}
        return cls(metrics, names, definitions, bd_seq)


class _Saved(msgspec.Struct):
    format: Literal[1]
    births: list[tuple[Source, Birth]]


def load(file: Path) -> list[tuple[Source, Birth]]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Saved).births if file.exists() else []
    except (OSError, msgspec.DecodeError) as error:
        _log.warn("load", f"Cannot read {file} ({error}). Data is read again from the next births on.")
        return []


def save(file: Path, births: Mapping[Source, Birth]) -> None:
    try:
        (draft := file.with_suffix(".new")).write_bytes(msgspec.json.encode(_Saved(1, [*births.items()])))
        draft.replace(file)
    except OSError as error:
        _log.warn("save", f"Cannot save the births of the Sparkplug devices: {error}")
