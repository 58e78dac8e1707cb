"""The signals in a recording, and the choice of one."""

import io
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import key_of
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL, WAVEFORM_UNITS, spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_VALUE

MIN_RATE_HZ = 50  # Slower than this, rows are readings: no supply or bearing tone could be seen.
MAX_MISSING_SHARE = 0.01  # Bridging more samples than this would change the spectrum.
MAX_STEP_RATIO = 2.5  # Rounded times step unevenly by up to twice; a longer step is a gap.
MAX_LISTED = 24

_SAMPLES_AT_ONCE = 1 << 16
_NAMES = {
    "vibration": re.compile(r"vib|acc|veloc"),
    "acoustic": re.compile(r"acoustic|sound|audio|(^|_)mic"),
    "current": re.compile(r"current|(^|_)amps|(^|_)i_?l?[abcuvwrst123]($|_)"),
    "voltage": re.compile(r"volt|(^|_)[uv]_?l?[abcuvwrst123]{1,2}n?($|_)"),
}


@dataclass(frozen=True)
class Hints:
    """What the user says about a file. It wins over what the file holds."""

    rate_hz: float | None = None
    rpm: float | None = None
    channel: str | int | None = None
    unit: str | None = None
    quantity: str | None = None

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not 0 < self.rate_hz < MAX_VALUE:
            raise InputError(f"the sample rate must be above 0, not {self.rate_hz:g}")
        if self.rpm is not None and not 0 <= self.rpm < MAX_VALUE:
            raise InputError(f"the speed must be 0 or more, not {self.rpm:g}")
        if self.quantity is not None and self.quantity not in WAVEFORM_UNITS:
            raise InputError(
                f"the quantity must be one of {', '.join(WAVEFORM_UNITS)}, not {self.quantity!r}"
            )


@dataclass(frozen=True)
class Signal:
    name: str
    samples: NDArray[Any]
    scale: float = 1.0  # Value in `unit` = sample × scale.
    unit: str = ""
    rate_hz: float | None = None
    rpm: float | None = None
    time: float | None = None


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


def to_waveform(signals: list[Signal], hints: Hints, scale: float, node: str, time: float) -> Waveform:
    chosen = _choose(signals, hints)
    first = chosen[0]
    rate_hz = hints.rate_hz or first.rate_hz
    if not rate_hz or not 0 < rate_hz < MAX_VALUE:
        raise InputError(
            "the file does not hold its sample rate; give it with --rate (in a manifest, rate_hz)"
        )
    unit = first.unit if hints.unit is None else hints.unit
    quantity = hints.quantity or _quantity(first.name, unit)
    if quantity is None and unit.strip().lower() in ("v", "mv"):
        raise InputError("any sensor can give volts; say what was measured with --quantity")
    quantity = quantity or "vibration"
    unit = spell_unit(quantity, unit)
    rpm = hints.rpm if hints.rpm is not None else first.rpm
    samples, scale = _quantised([signal.samples for signal in chosen], scale * first.scale)
    return Waveform(node, time, quantity, unit, rate_hz, scale, samples, len(chosen), rpm)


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


def _quantity(name: str, unit: str) -> str | None:
    by_unit = (q for q, units in WAVEFORM_UNITS.items() if spell_unit(q, unit) in units and q != "voltage")
    by_name = (q for q, pattern in _NAMES.items() if pattern.search(key_of(name)))
    return next(by_unit, None) or next(by_name, None)


def _choose(signals: list[Signal], hints: Hints) -> list[Signal]:
    """One signal, or the three phases of one."""
    if not signals:
        raise InputError("the file holds no signal")
    if hints.channel is not None:
        found = _named(signals, str(hints.channel).strip())
        problem = f"{len(found) or 'no'} signals match {str(hints.channel)!r}"
    else:
        found = [
            s for s in signals if hints.quantity and _quantity(s.name, s.unit) == hints.quantity
        ] or signals
        problem = f"the file holds {len(signals)} signals"
    quantities = {hints.quantity or _quantity(s.name, hints.unit or s.unit) for s in found}
    alike = len({(len(s.samples), s.unit, s.rate_hz) for s in found}) == len(quantities) == 1
    if len(found) == 1 or (len(found) == 3 and alike and quantities.pop() in ELECTRICAL):
        return found
    names = [f"{index} {signal.name}".strip() for index, signal in enumerate(signals[:MAX_LISTED])]
    listing = ", ".join(names) + (", ..." if len(signals) > MAX_LISTED else "")
    raise InputError(f"{problem}; choose with --channel, by name or by index from 0: {listing}")


def _named(signals: list[Signal], name: str) -> list[Signal]:
    key = key_of(name)
    if name.isdecimal() and len(name) < 3:  # A longer number is part of a name: 105.
        return signals[int(name) : int(name) + 1]
    return (
        [s for s in signals if s.name == name]
        or [s for s in signals if key and key_of(s.name) == key]
        or [s for s in signals if key and f"_{key}_" in f"_{key_of(s.name)}_"]  # DE is not NDE.
        or [s for s in signals if key and key in key_of(s.name)]
    )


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
