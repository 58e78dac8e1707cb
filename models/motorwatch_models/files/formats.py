"""The file formats. A new one is a function and a row of `FORMATS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_FILE_BYTES
from motorwatch_core.plant.points import point_name
from motorwatch_models.files.arrays import read_matlab, read_numpy
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.readings import ReadingTable
from motorwatch_models.files.signals import Signal
from motorwatch_models.files.tdms import read_tdms
from motorwatch_models.files.text import read_text
from motorwatch_models.files.uff import read_uff
from motorwatch_models.files.unpacking import check_values


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes  # The pattern that such a file starts with, whatever its name.
    read: Callable[[Path, Hints], list[Signal] | ReadingTable]


def read_wav(path: Path, hints: Hints) -> list[Signal]:
    import soundfile

    with soundfile.SoundFile(path) as file:
        check_values(file.frames * file.channels, path.stat().st_size)
        whole = file.subtype == "PCM_16"
        samples = file.read(dtype="int16" if whole else "float32", always_2d=True)
        scale = 1 / 32768 if whole else 1.0
        # These are as our own export writes them.
        facts = dict(re.findall(r"\b(quantity|unit|rpm|point|axis)=(\S+)", file.comment))
        rate_hz = float(file.samplerate)
    name, unit = facts.get("quantity", ""), facts.get("unit", "")
    rpm = float(facts["rpm"]) if "rpm" in facts else None
    point = point_name(facts["point"]) if "point" in facts else ""
    axes = Hints(axis=facts.get("axis")).axes
    if len(axes) != samples.shape[1]:
        axes = [""] * samples.shape[1]
    return [
        Signal(name, track, scale, unit, rate_hz, rpm, None, point, axis, track_of="")
        for track, axis in zip(samples.T, axes, strict=True)
    ]


# A dataset's mark and number, and then a line that is not one more number of a column.
_UFF = rb"\s*    -1 *\r?\n {2,4}(58b|\d{2,4} *\r?\n(?! *[-+]?[\d.]+ *\r?\n))"

FORMATS = (
    Format("WAV", (".wav",), rb"RIFF|RF64", read_wav),
    Format("MATLAB", (".mat",), rb"MATLAB (5\.0|7\.3) MAT", read_matlab),
    Format("NumPy", (".npy", ".npz"), rb"\x93NUMPY", read_numpy),
    Format("UFF", (".uff", ".unv"), _UFF, read_uff),
    Format("TDMS", (".tdms",), rb"TDSm", read_tdms),
)


def check_size(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("not a file; name the files in it, or a manifest")
    if size == 0:
        raise InputError("the file is empty")
    if size > MAX_FILE_BYTES:
        raise InputError(f"larger than {MAX_FILE_BYTES >> 30} GiB; split it")


def format_of(path: Path) -> Format | None:
    """Its content counts before its name. None stands for a table: text or a workbook."""
    with path.open("rb") as file:
        start = file.read(256)
    matches = [f for f in FORMATS if re.match(f.signature, start)]
    matches += [f for f in FORMATS if path.suffix.lower() in f.suffixes]
    return next(iter(matches), None)


def read_contents(path: Path, hints: Hints) -> list[Signal] | ReadingTable:
    """Whatever is in no other format is a table."""
    check_size(path)
    if not (known := format_of(path)):
        return read_text(path, hints)
    try:
        return known.read(path, hints)
    except (InputError, ImportError):
        raise
    except Exception as error:  # The libraries name no closed set of errors for a damaged file.
        if isinstance(error, MemoryError) and path.stat().st_size > 1 << 20:  # A smaller one lies.
            raise
        raise InputError(f"damaged, or not a {known.name} file; copy or export it again") from error
