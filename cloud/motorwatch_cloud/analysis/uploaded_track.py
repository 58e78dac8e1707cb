"""Reads one waveform of an uploaded file, without judging it."""

from pathlib import Path

from motorwatch_cloud.analysis.uploads import read_apart
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.errors import InputError
from motorwatch_models.files import Hints, read_file


def uploaded_track(name: str, content: bytes, hints: Hints, number: int) -> Waveform:
    return read_apart(name, content, _read, hints, number)


def _read(path: Path, hints: Hints, number: int) -> Waveform:
    waveforms = [one for one in read_file(path, hints).measurements("file") if isinstance(one, Waveform)]
    if number >= len(waveforms):
        raise InputError(f"it has {len(waveforms)} waveforms, and so no track {number}")
    return waveforms[number]
