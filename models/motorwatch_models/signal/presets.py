"""How a model with the user's own classes is fed. These settings travel in its card.

Training and the monitor both take two steps: measurements become rows of values at the model's rate
(`SignalWindows.rows`, `Held.row`), and windows of those become inputs (`inputs`).
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.data.quantities import WAVEFORM_CHANNELS
from motorwatch_core.data.units import base_unit
from motorwatch_core.limits import MAX_WAVEFORM_SAMPLES
from motorwatch_models.signal import Array
from motorwatch_models.signal.conditioning import low_pass
from motorwatch_models.signal.velocity import si_factor

SIDE = 32
PIXELS = SIDE * SIDE
MAX_LENGTH = 65_536  # Of a window. One second at the fastest common rate fits.
_SLOW_CLOCK = 0.95  # A sensor's measured rate may fall this far short of the model's.
_OUTLIER_SIGMAS = 3
_TAPER = 0.05  # Of a window, at each end. More would hold leakage down further, but waste signal in noise.
_HOLD_S = 120  # A value stands in for a channel that reports more slowly than the others for this long.

Length = Annotated[int, msgspec.Meta(ge=1, le=MAX_LENGTH)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Sensor(msgspec.Struct, frozen=True):
    channel: str
    unit: str  # The SI unit where the waveform's is known, and otherwise the waveform's own.
    phases: Annotated[int, msgspec.Meta(ge=1, le=3)] = 1

    @classmethod
    def of(cls, waveform: Waveform) -> Self:
        known = waveform.calibration
        return cls(waveform.channel, base_unit(known).symbol if known else waveform.unit, waveform.phases)


class SignalWindows(msgspec.Struct, frozen=True, tag="signal_windows"):
    """Windows of waveforms, with a row for each phase of each sensor."""

    preset: Literal["spectrum", "filter-bank", "grey-image", "low-pass"]
    sensors: Annotated[tuple[Sensor, ...], msgspec.Meta(min_length=1, max_length=len(WAVEFORM_CHANNELS))]
    rate_hz: Annotated[float, msgspec.Meta(gt=0, le=MAX_WAVEFORM_SAMPLES)]
    length: Length
    cutoff_hz: Positive = 100.0  # This and the rows' deviations are for `low-pass` alone.
    sigma: tuple[Positive, ...] = ()

    def __post_init__(self) -> None:
        if self.sigma and len(self.sigma) != self.shape[0]:
            raise ValueError("there must be one deviation for each row")

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(sensor.channel for sensor in self.sensors)

    @property
    def shape(self) -> tuple[int, int]:
        """Of one input."""
        rows = sum(sensor.phases for sensor in self.sensors)
        return rows, PIXELS if self.preset == "spectrum" else self.length

    def misfit(self, waveform: Waveform) -> str:
        """Why the model cannot use this waveform; empty if it can."""
        if waveform.channel not in self.channels:
            return f"the model takes {' and '.join(self.channels)}, not {waveform.channel}"
        wanted, given = self.sensors[self.channels.index(waveform.channel)], Sensor.of(waveform)
        keeps_level = self.preset == "low-pass"
        least_hz = 2 * self.cutoff_hz if keeps_level else _SLOW_CLOCK * self.rate_hz
        if given.phases != wanted.phases:
            return f"the model takes {wanted.phases}-phase {wanted.channel}"
        if given.unit != wanted.unit and (keeps_level or "m/s" in (given.unit, wanted.unit)):
            return f"the model takes {wanted.channel} in {wanted.unit or 'no unit'}"
        if waveform.rate_hz < least_hz:
            return f"the model needs a rate of at least {least_hz:.0f} Hz"
        if round(waveform.duration_s * self.rate_hz) < self.length:
            return f"the model needs at least {self.length / self.rate_hz:.3g} s"
        return ""

    def rows(self, waveforms: Sequence[Waveform]) -> Array:
        """From one fitting waveform for each sensor to (rows, samples), as long as the shortest."""
        parts = [_resampled(waveform, self.rate_hz) for waveform in waveforms]
        size = min(part.shape[1] for part in parts)
        return np.concatenate([part[:, :size] for part in parts])

    def inputs(self, windows: Array) -> Array:
        """From (batch, rows, length) to (batch, *shape)."""
        return _PRESETS[self.preset](self, windows)

    def by_sensor(self, windows: Array) -> list[Array]:
        return np.split(windows, np.cumsum([sensor.phases for sensor in self.sensors])[:-1], axis=1)


class ReadingRows(msgspec.Struct, frozen=True, tag="reading_rows"):
    """The last `length` readings, as z-scores against the table that the model learned from."""

    channels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    mean: tuple[float, ...]
    sigma: tuple[Positive, ...]
    length: Length = 1

    def __post_init__(self) -> None:
        if not len(self.channels) == len(self.mean) == len(self.sigma):
            raise ValueError("there must be one mean and one deviation for each channel")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.channels), self.length

    def inputs(self, windows: Array) -> Array:
        return np.asarray((windows - np.c_[list(self.mean)]) / np.c_[list(self.sigma)])


Preset = SignalWindows | ReadingRows


class Held(msgspec.Struct):
    """Makes whole rows of readings whose channels come at different rates, or in separate messages."""

    last: dict[str, tuple[float, float]] = {}  # Time and value.

    def row(self, reading: Reading, channels: Sequence[str]) -> list[float] | None:
        fresh = {name: (reading.time, reading.values[name]) for name in channels if name in reading.values}
        self.last |= fresh
        held = [self.last[name] for name in channels if name in self.last]
        row = [value for time, value in held if abs(reading.time - time) <= _HOLD_S]
        return row if fresh and len(row) == len(channels) else None


def _resampled(waveform: Waveform, rate_hz: float) -> Array:
    """In SI units and without the offset, which is gravity or the sensor's bias."""
    values = waveform.values().T * (si_factor(waveform) or 1.0)
    values -= values.mean(axis=1, keepdims=True)
    size = round(waveform.duration_s * rate_hz)
    if size == values.shape[1]:
        return values
    return np.fft.irfft(np.fft.rfft(values, norm="forward"), size, norm="forward")


def _grey_image(settings: SignalWindows, windows: Array) -> Array:
    """256 greys from the least sample to the greatest, given as −1 to 1. The network folds it into rows."""
    images = []
    for part in settings.by_sensor(windows):
        low, high = part.min(axis=(1, 2), keepdims=True), part.max(axis=(1, 2), keepdims=True)
        images.append(np.round(255 * _over(part - low, high - low)) / 127.5 - 1)
    return np.concatenate(images, axis=1)


def _standard(settings: SignalWindows, windows: Array) -> Array:
    """Z-scores against the window itself. The filters are the network's first layer, and are learned."""
    parts = settings.by_sensor(windows - windows.mean(axis=2, keepdims=True))
    return np.concatenate([_over(part, part.std(axis=(1, 2), keepdims=True)) for part in parts], axis=1)


def _over(values: Array, scale: Array) -> Array:
    """A flat signal has no scale, and stays flat."""
    return values / np.where(scale > 0, scale, 1)


def _low_pass(settings: SignalWindows, windows: Array) -> Array:
    """Butterworth, interpolation over what lies 3σ from the window's mean, then z-scores."""
    smooth = low_pass(windows, settings.cutoff_hz / settings.rate_hz)
    mean, reach = smooth.mean(axis=2, keepdims=True), _OUTLIER_SIGMAS * smooth.std(axis=2, keepdims=True)
    repaired = np.clip(smooth, mean - reach, mean + reach)
    outlying = repaired != smooth
    outlying[..., [0, -1]] = False  # These stay clipped, so that no row borrows from the next.
    repaired[outlying] = np.interp(np.flatnonzero(outlying), np.flatnonzero(~outlying), repaired[~outlying])
    return np.asarray(repaired / np.c_[list(settings.sigma or [1])])


def _spectrum(settings: SignalWindows, windows: Array) -> Array:
    """Amplitudes against their median, so that neither level nor unit counts.

    A window with more lines than pixels keeps its low lines apart, and merges more of them further up.
    """
    ramp = np.minimum(np.linspace(0, 1, settings.length), np.linspace(1, 0, settings.length)) / _TAPER
    taper = np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2
    centred = windows - windows.mean(axis=2, keepdims=True)
    lines = np.fft.rfft(centred * taper, max(settings.length, 2 * PIXELS))[..., 1:]
    power = lines.real**2 + lines.imag**2
    if spare := power.shape[2] - PIXELS:
        edges = np.arange(PIXELS + 1) + (spare * np.linspace(0, 1, PIXELS + 1) ** 3).astype(int)
        power = np.add.reduceat(power, edges[:-1], axis=2) / np.diff(edges)
    spectra = []
    for part in settings.by_sensor(np.sqrt(power)):
        floor = np.median(part, axis=(1, 2), keepdims=True)
        spectra.append(np.log1p(_over(part, floor)) - np.log(2))
    return np.concatenate(spectra, axis=1)


_PRESETS: dict[str, Callable[[SignalWindows, Array], Array]] = {
    "spectrum": _spectrum,
    "filter-bank": _standard,
    "grey-image": _grey_image,
    "low-pass": _low_pass,
}
