"""What births declare, and the file that keeps it, since data names its metrics only by their aliases."""

import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgspec

from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.sparkplug.payloads import Payload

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
    time: float | None = None
    is_queued: bool = False  # It came at QoS 1, so a broker would keep the next one for us.

    @classmethod
    def of(cls, payload: Payload, units: Mapping[str, str], is_queued: bool) -> Self:
        """`units` are the edge node's `definitions`. An alias that is given twice names nothing."""
        sent = payload.metrics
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
        return cls(metrics, names, definitions, payload.bd_seq, payload.time, is_queued)

    def reads_like(self, other: Self) -> bool:
        return self is other or (self.metrics == other.metrics and self.names == other.names)


class _Saved(msgspec.Struct):
    format: Literal[1]
    selection: str
    births: list[tuple[Source, Birth]]


class BirthFile:
    """The pipeline's thread calls `check`, and the input's own calls `save`."""

    def __init__(self, path: Path, selection: str) -> None:
        """`selection` says whose births these are. Those of another were not followed in the meantime."""
        self._path, self._selection, self._writing = path, selection, threading.Lock()
        self.saved = self._load()

    def check(self, source: Source, birth: Birth) -> None:
        """Drop the file before a birth that outdates it is acknowledged, since a kill may come next."""
        with self._writing:
            if not birth.reads_like(self.saved.get(source, birth)):
                self.delete()

    def save(self, births: dict[Source, Birth]) -> None:
        with self._writing:
            self.saved, draft = births.copy(), self._path.with_suffix(".new")
            try:
                draft.write_bytes(msgspec.json.encode(_Saved(1, self._selection, [*self.saved.items()])))
                draft.replace(self._path)
            except OSError as error:
                _log.warn("save", f"Cannot save the births of the Sparkplug devices: {error}")
                self.delete()

    def delete(self) -> None:
        self.saved = {}
        with suppress(OSError):
            self._path.unlink()

    def _load(self) -> dict[Source, Birth]:
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=_Saved)
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError) as error:
            _log.warn("load", f"Cannot read {self._path} ({error}). Data is read from the next births on.")
            return {}
        return dict(saved.births) if saved.selection == self._selection else {}
