"""The signals in a recording, and how one becomes a waveform."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL, WAVEFORM_CHANNELS, waveform_unit
from motorwatch_core.data.units import conversion, find_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_VALUE
from motorwatch_core.plant.points import PHASES, axis_name
from motorwatch_models.files.field_naming import channel_in
from motorwatch_models.files.gaps import without_gaps
from motorwatch_models.files.hints import Hints

MIN_RATE_HZ = 50  # Slower than this, rows are readings: no supply or bearing tone could be seen.
MIN_RAMP_ROWS = 8  # Fewer samples than this can rise evenly by chance.

_SAMPLES_AT_ONCE = 1 << 16
# Converters run at rates such as 1,000, 25,600 and 65,536 Hz.
_USUAL_RATES_HZ = [2**twos * 5**fives for twos in range(21) for fives in range(7)]
_FREQUENCY = re.compile(r"f|freq(uency)?|frequenz|hz|cpm|orders?")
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


def rate_of_step(step_s: float, rounding_s: float) -> float:
    """Return the rate of a step that was written with few digits, such as 1,024 Hz for 0.000977 s."""
    if not 0 < step_s < math.inf:
        raise InputError(f"the time between samples must be above 0, not {step_s:g}")
    usual = min(_USUAL_RATES_HZ, key=lambda rate_hz: abs(1 / rate_hz - step_s))
    return float(usual if abs(1 / usual - step_s) <= rounding_s else f"{1 / step_s:.7g}")


def is_ramp(values: NDArray[Any]) -> bool:
    """Say whether a column only rises, as a time, a row number or a spectrum's frequency does."""
    values = values[np.isfinite(values)]
    rises = len(values) >= MIN_RAMP_ROWS and np.all(values[1:] >= values[:-1])
    return bool(rises and len(np.unique(values[:MIN_RAMP_ROWS])) > 2)


def is_over_frequency(header: Header, values: NDArray[Any]) -> bool:
    """Say whether a first column makes its table a spectrum."""
    is_named = _FREQUENCY.fullmatch(header.key) or key_of(header.unit) in ("hz", "khz", "cpm")
    return bool(is_named) and is_ramp(values)


def with_speed(signals: list[Signal], beside: Sequence[Signal] = ()) -> list[Signal]:
    """Leave out what is never a waveform, such as a temperature. A speed among it is that of the others."""
    kept, speeds = [], []
    for at, signal in enumerate((*signals, *beside)):
        header = Header.parse(signal.name)
        channel, unit = channel_in(replace(header, unit=signal.unit or header.unit)) or ("vibration", "")
        if channel in WAVEFORM_CHANNELS and at < len(signals):
            kept.append(signal)
        elif channel == "speed" and (to_rpm := conversion(unit, "rpm")):
            speeds.append(signal.samples[np.isfinite(signal.samples)] * to_rpm[0])
    rpm = abs(float(np.median(speeds[0]))) if speeds and len(speeds[0]) else None
    return [replace(signal, rpm=rpm) for signal in kept]


def to_waveform(chosen: list[Signal], hints: Hints, scale: float, node: str, time: float) -> Waveform:
    """Make a waveform of one signal, or of three phases."""
    first = chosen[0]
    rate_hz = hints.rate_hz or first.rate_hz
    if not rate_hz or not 0 < rate_hz < MAX_VALUE:
        raise InputError(
            "the file does not hold its sample rate; give it with --rate (in a manifest, rate_hz)",
            field="rate",
            sentence="The file does not hold its sample rate. Fill in `rate`.",
        )
    unit = first.unit if hints.unit is None else hints.unit
    quantity = hints.quantity or quantity_of(first.name, unit)
    if quantity is None and waveform_unit("voltage", unit):
        raise InputError(
            "any sensor can give volts; say what was measured with --quantity",
            field="quantity",
            sentence="Any sensor can give volts. Say under `quantity` what was measured.",
        )
    quantity = quantity or "vibration"
    unit = known.symbol if (known := waveform_unit(quantity, unit)) else unit.strip()
    rpm = hints.rpm if hints.rpm is not None else first.rpm
    try:
        samples, scale = _quantised([signal.samples for signal in chosen], scale * first.scale)
    except InputError as error:
        if not first.axis:
            raise
        raise InputError(
            f"axis {first.axis}: {error}; --channel picks another axis alone",
            sentence=f"On axis {first.axis}, {error}. Name another axis under `channel`.",
        ) from error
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
            phases = without_gaps(phases)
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
    header = Header.parse(name)
    name = header.key if find_unit(header.unit) else name
    by_name = (one for one, pattern in _NAMES.items() if pattern.search(key_of(name)))
    return next(by_unit, None) or next(by_name, None)
