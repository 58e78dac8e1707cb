"""Reads an uploaded file in a process of its own. Even a small file can unpack to a lot."""

import re
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from functools import partial, reduce
from multiprocessing import get_context
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from motorwatch_core import limits
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.assessment import Assessment, assess
from motorwatch_models.files import Hints, read_file
from motorwatch_models.networks import Networks

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def judge(
    name: str, content: bytes, hints: Hints, nameplate: Nameplate, models: list[bytes]
) -> tuple[list[Waveform], Assessment]:
    """Return the waveform of each of its axes, which a table of readings has none of, and the assessment."""
    return read_apart(name, content, _judge, hints, nameplate, models)


def read_apart(
    name: str,
    content: bytes,
    read: Callable[Concatenate[Path, Arguments], Result],
    /,
    *arguments: Arguments.args,
    **named: Arguments.kwargs,
) -> Result:
    """Call `read` with the path of a file that holds the content. An error has the file's name."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording" + "".join(re.findall(r"\.[a-zA-Z]{1,4}$", name)))
        path.write_bytes(content)
        cap = partial(_cap_memory, limits.MAX_UPLOAD_MEMORY_BYTES)
        try:
            with ProcessPoolExecutor(1, get_context("spawn"), cap) as apart:
                return apart.submit(read, path, *arguments, **named).result()
        except InputError as error:
            problem = as_parameters(str(error)).removeprefix(f"{path}: ").removeprefix(f"{name}: ")
            field, sentence = error.field, error.sentence
        except (MemoryError, BrokenExecutor):
            problem = "too large to judge here; split it, or use `motorwatch diagnose`"
            field, sentence = None, "This file is too large to judge here. Split it."
    raise InputError(f"{name}: {problem}", field=field or "file", sentence=sentence)


def as_parameters(text: str) -> str:
    """Name the options of `diagnose` as the parameters and fields that stand for them here."""
    return re.sub(r"--(\w+)", r"`\1`", text)


def _judge(
    path: Path, hints: Hints, nameplate: Nameplate, models: list[bytes]
) -> tuple[list[Waveform], Assessment]:
    measurements = read_file(path, hints).measurements("file")
    assessment = assess(measurements, nameplate, reduce(Networks.using, models, Networks.shipped()))
    return [one for one in measurements if isinstance(one, Waveform)], assessment


def _cap_memory(most_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The system's own cap is lower.
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
