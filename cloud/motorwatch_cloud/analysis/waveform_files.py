"""Waveforms as files that `motorwatch diagnose` reads back."""

import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from motorwatch_cloud.analysis.csv_text import csv_lines
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.plant.points import DRIVE_END

_ROWS_AT_ONCE = 10_000


def file_name(motor: str, waveform: Waveform, suffix: str) -> str:
    moment = datetime.fromtimestamp(waveform.time, UTC)
    parts = motor, f"{moment:%Y-%m-%d_%H-%M-%S}", _far_point(waveform), waveform.channel, waveform.axis
    return re.sub(r"[^\w.-]", "_", f"{'_'.join(filter(None, parts))}.{suffix}", flags=re.A)


def _far_point(waveform: Waveform) -> str:
    """A file that names no point is read as from the drive end."""
    return "" if waveform.point == DRIVE_END else waveform.point


def as_wav(waveform: Waveform) -> bytes:
    """Return floats in the waveform's own unit. The comment holds what a WAV header has no place for."""
    import soundfile

    file = io.BytesIO()
    rate_hz = max(1, round(waveform.rate_hz))
    with soundfile.SoundFile(file, "w", rate_hz, waveform.phases, "FLOAT", format="WAV") as wav:
        facts = {"quantity": waveform.channel, "unit": waveform.unit, "rpm": waveform.rpm}
        facts |= {"point": _far_point(waveform), "axis": waveform.axis}
        wav.comment = " ".join(f"{name}={value}" for name, value in facts.items() if value not in (None, ""))
        wav.write(waveform.values())
    return file.getvalue()


def as_csv(waveform: Waveform) -> Iterator[str]:
    unit = f" ({waveform.unit})" if waveform.unit else ""
    phases = [""] if waveform.phases == 1 else [f" L{phase + 1}" for phase in range(waveform.phases)]
    names = ["time (s)", *(f"{waveform.channel}{phase}{unit}" for phase in phases)]
    facts = {"speed (rpm)": waveform.rpm, "point": _far_point(waveform), "axis": waveform.axis}
    facts = {name: value for name, value in facts.items() if value not in (None, "")}
    yield csv_lines([[f"Sample rate: {waveform.rate_hz:.6f} Hz"], [*names, *facts]])
    line = csv_lines([["%.9g"] * len(names) + [str(value).replace("%", "%%") for value in facts.values()]])
    values = waveform.values()
    for at in range(0, len(values), _ROWS_AT_ONCE):
        part = values[at : at + _ROWS_AT_ONCE]
        seconds = np.arange(at, at + len(part)) / waveform.rate_hz
        rows = np.column_stack([seconds, part])
        yield line * len(rows) % tuple(rows.ravel().tolist())
