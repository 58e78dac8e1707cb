"""Reads a handheld's recordings from one file, or from a route: a zip of files with a manifest."""

import posixpath
import re
import shutil
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from msgspec import structs

from motorwatch_cloud.analysis.uploads import as_parameters
from motorwatch_core import limits
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import HOUR_S, is_set, iso
from motorwatch_core.errors import InputError
from motorwatch_core.plant import handheld
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_models.files import Source
from motorwatch_models.files.manifest import is_manifest, read_manifest
from motorwatch_models.files.source import naming

_MOTOR_COLUMNS = ("motor", "motor_id", "machine", "asset", "unit_id")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_LITTER = re.compile(
    r"(^|/)(__macosx/|\.|~\$|thumbs\.db$|desktop\.ini$)"
)  # A desktop adds these to a folder.
# A time of day is followed by an offset or a zone's name, or the whole is an epoch time.
_HAS_ZONE = re.compile(
    r":\d\d(?:[.,]\d+)?\s*(?:[AP]M\s*)?(?:[-+]\d|(?![AP]M)[A-Z])|^\d{9,13}(?:[.,]\d+)?$", re.I
)
_AHEAD_S = HOUR_S  # A handheld's clock may be so fast. A later date would make the next route look old.
_MOST_PROBLEMS = 10


class Recording(NamedTuple):
    """This is one axis of a file."""

    file: str
    motor: str
    waveform: Waveform


class Route(NamedTuple):
    recordings: list[Recording]
    unlisted: list[str]  # These files are in the zip, but not in its manifest.
    with_bearing: set[str]  # The manifest gives a bearing for these motors.


@dataclass(frozen=True)
class Plant:
    """This is what places and dates a recording."""

    names: Mapping[str, str | None]  # These are the motors' names by id.
    motor: str | None  # A recording that names none is of this one.
    zone: tzinfo
    now: float

    def motor_named(self, name: str | None) -> str:
        """A mistyped name must not make a new motor."""
        if not (name := name or self.motor):
            raise InputError("names no motor; give the manifest a column `motor`")
        if name in self.names:
            return name
        wanted = _folded(name)
        alike = [id for id, own in self.names.items() if wanted in (_folded(id), _folded(own or ""))]
        if len(alike) != 1:
            mend = "give its id, since several have that name" if alike else "add it first, or mend the name"
            raise InputError(f"motor {name!r:.80} is not known; {mend}")
        return alike[0]


def read_one(path: Path, source: Source, plant: Plant) -> Route:
    return Route(_recordings(replace(source, path=path), plant), [], set())


def read_route(path: Path, plant: Plant) -> Route:
    """Return all of it, or say what is wrong with each row."""
    try:
        with ZipFile(path) as archive:
            return _read_route(archive, path.parent, plant)
    except InputError:  # It is a ValueError too, and says what to mend.
        raise
    except (BadZipFile, zlib.error, LZMAError, EOFError, OSError, ValueError) as error:
        raise InputError(
            f"is not a whole zip file ({error}); zip the recordings with their manifest",
            sentence="This is not a whole zip file. Zip the recordings with their manifest.",
        ) from None
    except RuntimeError:  # A password and an unknown compression both raise this.
        raise InputError("cannot be unpacked; zip it with no password and the usual compression") from None


def _read_route(archive: ZipFile, scratch: Path, plant: Plant) -> Route:
    members = {_key(_name_of(one)): one for one in archive.infolist() if not one.is_dir()}
    members = {key: one for key, one in members.items() if not _LITTER.search(key)}
    if len(members) > limits.MAX_ROUTE_FILES:
        raise InputError(f"holds more than {limits.MAX_ROUTE_FILES} files; split it")
    _check_size(members.values())
    unpack = partial(_unpack, archive, scratch)
    manifest = _manifest_among(members, unpack)
    sources = _rows(unpack(members[manifest]), members[manifest].filename)
    keys = [_key(posixpath.join(posixpath.dirname(manifest), source.file)) for source in sources]
    _check_size(members[key] for key in keys if key in members)  # Many rows may name one file.
    unlisted = [_name_of(members[key]) for key in sorted(members.keys() - {manifest, *keys})]
    route, problems, size = Route([], unlisted, set()), [], 0
    said: dict[str, str] = {}  # This has the sentence of each problem that has one.
    for source, key in zip(sources, keys, strict=True):
        try:
            if key not in members:
                raise InputError(f"{source.file}: is not in the zip")
            own = _recordings(replace(source, path=unpack(members[key])), plant)
        except InputError as error:
            problems.append(str(error))
            if error.sentence:
                said[str(error)] = f"{source.file}: {error.sentence.replace('`rate`', '`rate_hz`')}"
        else:
            route.recordings.extend(own)
            route.with_bearing.update(one.motor for one in own if source.nameplate.bearings)
            size += sum(len(one.waveform.samples) for one in own)
        if size > 2 * limits.MAX_ROUTE_SAMPLES:
            raise InputError(f"holds more than {limits.MAX_ROUTE_SAMPLES} samples; split it")
        if len(problems) == _MOST_PROBLEMS:
            break
    if problems := [*problems, *_clashes(route.recordings)][:_MOST_PROBLEMS]:
        lines = [said.get(one) or as_parameters(one) for one in problems]
        raise InputError(
            "\n".join(["nothing is kept until this is mended:", *problems]),
            sentence="\n".join(["Nothing is kept until this is mended, in the zip or its manifest:", *lines]),
        )
    return route


def _check_size(members: Iterable[ZipInfo]) -> None:
    if sum(one.file_size for one in members) > limits.MAX_ROUTE_BYTES:
        raise InputError(f"unpacks to more than {limits.MAX_ROUTE_BYTES >> 20} MiB; split it")


def _key(name: str) -> str:
    """A manifest that was written on Windows may differ from the zip in its slashes and its case."""
    return _folded(posixpath.normpath(name.replace("\\", "/")))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _name_of(member: ZipInfo) -> str:
    """macOS writes names in UTF-8 and does not say so, which has them read as DOS's."""
    with suppress(UnicodeError):
        return member.filename.encode("cp437").decode()
    return member.filename


def _unpack(archive: ZipFile, scratch: Path, member: ZipInfo) -> Path:
    """A name from the zip or the manifest never becomes a path, so neither can reach another file."""
    path = scratch / ("unpacked" + "".join(re.findall(r"\.[a-zA-Z0-9]{1,4}$", member.filename)))
    with archive.open(member) as packed, path.open("wb") as file:
        shutil.copyfileobj(packed, file)
    return path


def _manifest_among(members: Mapping[str, ZipInfo], unpack: Callable[[ZipInfo], Path]) -> str:
    tables = [key for key in members if key.endswith(_TABLES)]
    found = [key for key in tables if posixpath.basename(key).startswith("manifest")]
    for key in [] if found else tables:
        with suppress(InputError):  # If it is a recording, its own row says what is wrong with it.
            found += [key] * is_manifest(unpack(members[key]))
    if len(found) != 1:
        count = f"{len(found)} manifests" if found else "no manifest"
        raise InputError(
            f"holds {count}; it needs one table with the columns file, motor, point, axis and time"
        )
    return found[0]


def _rows(path: Path, name: str) -> list[Source]:
    try:
        sources = read_manifest(path)
    except InputError as error:
        raise InputError(str(error).replace(str(path), name)) from None
    if not 0 < len(sources) <= limits.MAX_ROUTE_FILES:
        raise InputError(f"{name}: must list 1 to {limits.MAX_ROUTE_FILES} recordings")
    return [replace(source, origin="") for source in sources]


def _recordings(source: Source, plant: Plant) -> list[Recording]:
    """A recording is never dated by its upload, or a second upload would be another recording."""
    given = " ".join(source.columns.get(name, "") for name in ("date", "time")).strip()
    if source.time is not None and not _HAS_ZONE.search(given):
        local = datetime.fromtimestamp(source.time, UTC).replace(tzinfo=plant.zone)
        source = replace(source, time=local.timestamp())
    with naming(source.file):
        motor = plant.motor_named(next(filter(None, map(source.columns.get, _MOTOR_COLUMNS)), None))
    recordings = []
    for one in source.measurements(handheld.node_of(motor)):
        with naming(source.file):
            if not isinstance(one, Waveform):
                raise InputError("is a table of readings, not a recording; import it as history")
            _check(one, plant.now)
        recordings.append(Recording(source.file, motor, structs.replace(one, point=one.point or DRIVE_END)))
    return recordings


def _check(waveform: Waveform, now: float) -> None:
    if not is_set(waveform.time):
        raise InputError("has no date; give the `time` at which it was taken")
    if waveform.time > now + _AHEAD_S:
        raise InputError(f"is dated {iso(waveform.time)}, in the future; check its `time` and the `timezone`")
    if len(waveform.samples) > 2 * limits.MAX_WAVEFORM_SAMPLES:
        raise InputError(f"has more than {limits.MAX_WAVEFORM_SAMPLES} samples on an axis; cut it shorter")
    if waveform.rate_hz > limits.MAX_RATE_HZ:
        raise InputError(f"has a sample rate over {limits.MAX_RATE_HZ} Hz")
    if len(waveform.unit) > limits.MAX_NAME_LENGTH or not waveform.unit.isprintable():
        raise InputError(f"has {waveform.unit!r:.80} as its unit; give its `unit`")


def _clashes(recordings: list[Recording]) -> Iterator[str]:
    """Without their points or axes, a sound recording and a bad one would be trended as one."""
    first: dict[object, Recording] = {}
    for one in recordings:
        own = one.waveform
        other = first.setdefault((own.node, own.point, own.axis, own.channel, own.rate_hz, own.time), one)
        if other.waveform.samples != own.samples:
            yield f"{one.file}: has the motor, point, axis and time of {other.file}; tell them apart"
