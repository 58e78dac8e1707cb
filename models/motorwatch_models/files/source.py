"""A file, and what is known about it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from motorwatch_core.data.columns import Measurement
from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import point_name
from motorwatch_models.files.bearing import with_bearing
from motorwatch_models.files.choice import choose
from motorwatch_models.files.formats import check_size, read_contents
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.readings import ReadingTable
from motorwatch_models.files.signals import to_waveform

_DATE_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-._]?(\d\d)[-._]?(\d\d)"
    r"(?:[-._ T]?(\d\d)[-._:h]?(\d\d)(?:[-._:m]?(\d\d))?)?(?!\d)"
)


@dataclass(frozen=True)
class Source:
    """The file is read each time that its contents are asked for, so a long list of sources stays small."""

    file: str  # As the user or the manifest wrote it.
    path: Path
    hints: Hints = field(default_factory=Hints)
    scale: float = 1.0
    label: str | None = None
    unit_id: str | None = None
    time: float | None = None
    nameplate: Nameplate = field(default_factory=Nameplate.model_construct)
    columns: dict[str, str] = field(default_factory=dict)  # The manifest's row.
    origin: str = ""  # Where in a manifest the file is named.
    machine: Nameplate | None = None  # From a nameplate file. What `nameplate` gives wins over it.

    @property
    def unit(self) -> str:
        """What stays on one side of a split: the motor or bearing, or else the file."""
        return self.unit_id or self.file

    def measurements(self, node: str, time: float = 0.0) -> list[Measurement]:
        """Return a waveform for each axis, or a table's readings for each node and point.

        `node` and `time` serve where the source has none.
        """
        with naming(self.origin + self.file):
            contents = read_contents(self.path, self.hints)
            if isinstance(contents, ReadingTable):
                return self._at_point(contents.stamped(node, time if self.time is None else self.time))
            own = contents[0].time if contents and not self.columns.get("time") else None
            start = next(moment for moment in (own, self.time, time) if moment is not None)
            chosen = choose(contents, self.hints)
            return self._at_point([to_waveform(one, self.hints, self.scale, node, start) for one in chosen])

    def nameplate_for(self, measurements: Sequence[Measurement], known: Nameplate | None = None) -> Nameplate:
        """Return the whole nameplate. `known` is what the machine's earlier files have made of it.

        A file that names its own point says which bearing was given.
        """
        whole, own = known or self.machine or Nameplate(), self.nameplate
        given = {name: getattr(own, name) for name in own.model_dump(exclude_defaults=True)}
        whole = whole.model_copy(update=given | {"bearings": whole.bearings})
        points = {one.point for one in measurements}
        for end, bearing in own.bearings.items():
            is_clear = len(points) == len(own.bearings) == 1
            whole = (
                with_bearing(whole, next(iter(points)) if is_clear else end, bearing) if bearing else whole
            )
        return whole

    def _at_point(self, measurements: Sequence[Measurement]) -> list[Measurement]:
        if not self.hints.point:
            return list(measurements)
        if len({one.point for one in measurements}) > 1:
            raise InputError(
                "the file names several points itself; give it no --point (in a manifest, point)",
                field="point",
                sentence="The file names several points itself. Leave `point` empty.",
            )
        return [msgspec.structs.replace(one, point=point_name(self.hints.point)) for one in measurements]

    def row_labels(self) -> list[str] | None:
        """Return each reading's label, in the order of `measurements`, if the table has labels."""
        with naming(self.origin + self.file):
            contents = read_contents(self.path, self.hints)
        return contents.labels if isinstance(contents, ReadingTable) else None


def read_file(path: Path, hints: Hints = Hints()) -> Source:  # noqa: B008 (frozen)
    with naming(str(path)):
        check_size(path)
    return Source(str(path), path, hints, time=time_in_name(path))


def time_in_name(path: Path) -> float | None:
    if found := _DATE_IN_NAME.search(path.name):
        year, month, day, hour, minute, second = map(int, found.groups("0"))
        try:
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        except ValueError:
            pass  # A serial number.
    return None


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Put a file's or a column's name before whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise error.within(place) from error
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error
    except MemoryError:
        raise InputError(f"{place}: too large for this machine's memory; split it") from None
