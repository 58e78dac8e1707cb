"""The signals in a recording, and how one becomes a waveform."""

import io
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import key_of
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL, WAVEFORM_CHANNELS, waveform_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_VALUE
from motorwatch_core.plant.points import PHASES, axis_name
from motorwatch_models.files.hints import Hints

MIN_RATE_HZ = 50  # Slower than this, rows are readings: no supply or bearing tone could be seen.
MAX_MISSING_SHARE = 0.01  # Bridging more samples than this would change the spectrum.
MAX_STEP_RATIO = 2.5  # Rounded times step unevenly by up to twice; a longer step is a gap.

_SAMPLES_AT_ONCE = 1 << 16
_NAMES = {
    "vibration": re.compile(r"vib|acc|veloc"),
    "acoustic": re.compile(r"acoustic|sound|audio|(^|_)mic"),
    "current": re.compile(r"current|(^|_)amps|(^|_)i_?l?[abcuvwrst123]($|_)"),
    "voltage": re.compile(r"volt|(^|_)[uv]_?l?[abcuvwrst123]{1,2}n?($|_)"),
}


@dataclass(frozen=True)
class Signal:
    name: str
    samples: NDArray[Any]
    scale: float = 1.0  # Value in `unit` = sample × scale.
    unit: str = ""
    rate_hz: float | None = None
    rpm: float | None = None
    time: float | None = None
    point: str = ""
    axis: str = ""
    track_of: str | None = None  # A signal with no name of its own has that of its array here, however empty.


def rate_of(seconds: NDArray[Any]) -> float | None:
    """The sample rate that a column of times shows; none if it is too slow for a waveform."""
    rows = np.flatnonzero(np.isfinite(seconds))
    if len(rows) < 2:
        return None
    steps = np.diff(seconds[rows]) / np.diff(rows)
    mean = float(seconds[rows[-1]] - seconds[rows[0]]) / (rows[-1] - rows[0])
    if mean <= 0 or (np.median(steps) or mean) * MIN_RATE_HZ > 1:
        return None
    tick = max(float(np.median(steps[steps > 0])), 0.0)
    for row in np.flatnonzero((steps < 0) | (steps > MAX_STEP_RATIO * tick))[:1]:
        before, after = seconds[rows[row : row + 2]]
        raise InputError(f"time jumps from {before} to {after} s; split the recording there, or give --rate")
    if tick > MAX_STEP_RATIO * mean:  # A coarse clock: only the rows at which it ticks are timed exactly.
        rows = rows[1:][steps > 0]
        return rate_of(np.linspace(seconds[rows[0]], seconds[rows[-1]], int(rows[-1] - rows[0]) + 1))
    return float(f"{1 / mean:.7g}")


def to_waveform(chosen: list[Signal], hints: Hints, scale: float, node: str, time: float) -> Waveform:
    """Make a waveform of one signal, or of three phases."""
    first = chosen[0]
    rate_hz = hints.rate_hz or first.rate_hz
    if not rate_hz or not 0 < rate_hz < MAX_VALUE:
        raise InputError(
            "the file does not hold its sample rate; give it with --rate (in a manifest, rate_hz)"
        )
    unit = first.unit if hints.unit is None else hints.unit
    quantity = hints.quantity or quantity_of(first.name, unit)
    if quantity is None and waveform_unit("voltage", unit):
        raise InputError("any sensor can give volts; say what was measured with --quantity")
    quantity = quantity or "vibration"
    unit = known.symbol if (known := waveform_unit(quantity, unit)) else unit.strip()
    rpm = hints.rpm if hints.rpm is not None else first.rpm
    try:
        samples, scale = _quantised([signal.samples for signal in chosen], scale * first.scale)
    except InputError as error:
        if not first.axis:
            raise
        raise InputError(f"axis {first.axis}: {error}; --channel picks another axis alone") from error
    axis = first.axis if len(chosen) == 1 else ""
    axis = axis and (PHASES.get(axis, axis) if quantity in ELECTRICAL else axis_name(axis))
    return Waveform(
        node, time, quantity, unit, rate_hz, scale, samples, len(chosen), rpm, point=first.point, axis=axis
    )


def _quantised(phases: list[NDArray[Any]], scale: float) -> tuple[bytes, float]:
    """Interleaved 16-bit counts, and the value of one. A block at a time, so that no third copy is made."""
    if not len(phases[0]):
        raise InputError("the file holds no samples")
    counted, step = np.result_type(*phases) == np.int16, scale
    if not counted:
        if not math.isfinite(peak := _peak(phases)):
            phases = _bridge_gaps(phases)
            peak = _peak(phases)
        if peak * scale > MAX_VALUE:
            raise InputError(f"a sample is larger than {MAX_VALUE:g}")
        step = peak * scale / 32767 or 1.0
    counts = io.BytesIO()
    for at in range(0, len(phases[0]), _SAMPLES_AT_ONCE):
        block = np.column_stack([phase[at : at + _SAMPLES_AT_ONCE] for phase in phases])
        counts.write((block if counted else np.round(block.astype(float) * scale / step)).astype("<i2").data)
    return counts.getvalue(), step


def _peak(phases: list[NDArray[Any]]) -> float:
    return float(np.abs([float(end) for phase in phases for end in (phase.min(), phase.max())]).max())


def quantity_of(name: str, unit: str) -> str | None:
    """Return the channel that a signal's unit or name shows. Any sensor can give volts."""
    by_unit = (one for one in WAVEFORM_CHANNELS if one != "voltage" and waveform_unit(one, unit))
    by_name = (one for one, pattern in _NAMES.items() if pattern.search(key_of(name)))
    return next(by_unit, None) or next(by_name, None)


def _bridge_gaps(phases: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Drop missing samples at the ends, and interpolate the few between."""
    known = np.flatnonzero(np.all([np.isfinite(phase) for phase in phases], axis=0))
    if not len(known):
        raise InputError("the signal holds no numbers")
    rows = np.arange(known[0], known[-1] + 1)
    if len(rows) - len(known) > max(1, MAX_MISSING_SHARE * len(rows)):
        raise InputError(
            f"{len(rows) - len(known)} of {len(rows)} samples are missing; cut out an unbroken part"
        )
    return [np.interp(rows, known, phase[known].astype(float)) for phase in phases]
