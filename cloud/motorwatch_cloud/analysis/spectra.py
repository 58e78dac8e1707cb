"""A waveform's spectra for the eye, and the lines to look for in them. Amplitudes are RMS values."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple, get_args

import numpy as np
from pydantic import BaseModel, Field
from scipy import fft

from motorwatch_cloud.analysis import samples, thinning
from motorwatch_cloud.analysis.marked_lines import MarkedLine, View, marked_lines
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL
from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_models.kinematics.speed import shaft_speed_hz
from motorwatch_models.signal import Array, Floats
from motorwatch_models.signal.envelope import demodulation_bands, envelopes
from motorwatch_models.signal.spectrum import Spectrum
from motorwatch_models.signal.velocity import ISO_BAND_HZ, in_si, si_factor

SpeedSource = Literal["measured", "nameplate", "spectrum"]

OVER_NOISE = "× noise"
LEAST_SAMPLES = 256  # For an envelope or a spectrogram.
_MOST_SEARCHED = 1 << 18  # Samples. The detectors' envelope takes some twenty transforms of them.
_LONG_SAMPLES = 1 << 17  # Beyond, a spectrum is worked out at two points to a line and not at four.
_ENVELOPE_HZ = 500.0  # Where the speed is not known.
_ENVELOPE_ORDERS = 25  # Four harmonics of a usual inner race.
_HARMONICS = 3  # The envelope shows at least so many of each marked line.
_LOWEST_HZ = 2.0  # Below this, a velocity that is worked out from acceleration is the sensor's drift.
_SUPPLY_TOP_HZ = 500.0


class Curve(BaseModel):
    unit: str = Field(description="Values are RMS, or for `× noise` ratios to the noise around each line.")
    step_hz: float
    values: list[float] = Field(description="The highest around `start_hz`, and around each step from it.")
    lines: list[MarkedLine]
    other_lines: list[MarkedLine] = Field(description="Those that are looked for in its other spectra.")
    start_hz: float = Field(description="0, unless `low_hz` was given.")
    frequencies_hz: list[float] = Field(description="Where exactly each value lies.")
    is_thinned: bool = Field(description="If so, a narrower range shows more detail.")
    range_hz: tuple[float, float] = Field(description="What was asked for, or else the usual range.")
    reach_hz: float = Field(description="The highest frequency that this spectrum has.")
    duration_s: float = Field(description="Of what was analysed. Lines are 1 / `duration_s` apart.")
    is_partial: bool = Field(description="If so, only the start of the waveform was analysed.")
    band_hz: tuple[float, float] | None = Field(description="What was demodulated, for `envelope_amplitude`.")
    rpm: float | None = Field(description="The motor's speed, by which `lines` and orders go.")
    rpm_source: SpeedSource | None


class Zoom(NamedTuple):
    """This is the part of a spectrum that is wanted, in at most so many points."""

    low_hz: float | None = None
    high_hz: float | None = None
    points: int = thinning.MOST_POINTS


def views_of(channel: str) -> list[View]:
    """Return the spectra that waveforms of a channel can have."""
    if channel in ELECTRICAL:
        return ["spectrum"]
    return [view for view in get_args(View) if view != "velocity" or channel == "vibration"]


@dataclass
class Analyser:
    """It works out the spectra of a waveform's first phase. Lines of the `blamed` parts are always marked."""

    waveform: Waveform
    motor: Nameplate
    blamed: Collection[str] = ()

    def views(self) -> list[View]:
        counts = self.waveform.counts()[:, 0]
        can_pulse = len(counts) >= LEAST_SAMPLES and counts.min() < counts.max()
        return [view for view in views_of(self.waveform.channel) if can_pulse or "envelope" not in view]

    def curves(self, points: int, only: View | None = None) -> dict[View, Curve]:
        """Return every spectrum, or `only` one. The plain spectrum stands in for one that it has not."""
        views = self.views()
        if only:
            views = [only if only in views else "spectrum"]
        return {view: self.curve(view, Zoom(points=points)) for view in views}

    def curve(self, view: View, zoom: Zoom) -> Curve:
        if view not in self.views():
            raise InputError(f"view: this waveform has only {', '.join(self.views())}")
        reach_hz = self.waveform.rate_hz / (4 if "envelope" in view else 2)
        usual_low_hz, usual_high_hz = self._usual_range_hz(view)
        high_hz = min(zoom.high_hz or usual_high_hz, reach_hz)
        low_hz = min(usual_low_hz if zoom.low_hz is None else zoom.low_hz, high_hz)
        spectrum, unit = self._spectrum(view, min(max(high_hz, usual_high_hz), reach_hz))
        part = thinning.covering(zoom.low_hz or 0, high_hz, spectrum.step_hz, len(spectrum.values))
        places, values = _with_summits(spectrum.values, part)
        if zoom.low_hz is None:
            values[: int(low_hz / spectrum.step_hz)] = 0
        joined = thinning.joined_for(len(values), zoom.points)
        kept = thinning.highest_of_each(values, joined)
        analysed = self._start if view == "envelope" else self._signal
        every = chain(*self._lines.values())
        return Curve(
            unit=unit,
            step_hz=spectrum.step_hz * joined,
            values=thinning.brief(values[kept]),
            lines=self._lines[view],
            other_lines=list({one.name: one for one in every if one not in self._lines[view]}.values()),
            start_hz=spectrum.step_hz * part.start,
            frequencies_hz=thinning.brief_places(places[kept] * spectrum.step_hz, spectrum.step_hz),
            is_thinned=joined > 1,
            range_hz=(low_hz, high_hz),
            reach_hz=reach_hz,
            duration_s=len(analysed) / self.waveform.rate_hz,
            is_partial=len(analysed) < len(self._signal),
            band_hz=self._band_hz if view == "envelope_amplitude" else None,
            rpm=self._shaft_hz and round(60 * self._shaft_hz, 6),
            rpm_source=self._speed_source(),
        )

    @cached_property
    def _signal(self) -> Array:
        return self.waveform.counts()[:, 0] * np.float64(self.waveform.scale)

    @cached_property
    def _start(self) -> Array:
        """This is as much as the detectors' envelope is made of, and in their units."""
        return in_si(self.waveform, self._signal[:_MOST_SEARCHED])

    @cached_property
    def _shaft_hz(self) -> float | None:
        is_searched = self.waveform.rpm is None and self.motor.inverter and "envelope" in self.views()
        signal = self._start if is_searched else None
        return shaft_speed_hz(self.motor, self.waveform.rpm, signal, self.waveform.rate_hz)

    def _speed_source(self) -> SpeedSource | None:
        if self._shaft_hz is None:
            return None
        if self.waveform.rpm is not None:
            return "measured"
        return "spectrum" if self.motor.inverter else "nameplate"

    @cached_property
    def _lines(self) -> dict[View, list[MarkedLine]]:
        shaft_hz = None if self.waveform.channel in ELECTRICAL else self._shaft_hz
        return marked_lines(self.motor, self.waveform.point or DRIVE_END, shaft_hz, self.blamed)

    @property
    def _band_hz(self) -> tuple[float, float]:
        return demodulation_bands(self.waveform.rate_hz)[-1]

    def _usual_range_hz(self, view: View) -> tuple[float, float]:
        shaft_hz, lines = self._shaft_hz or 0, self._lines[view]
        if view == "spectrum":
            return 0, _SUPPLY_TOP_HZ if self.waveform.channel in ELECTRICAL else np.inf
        if view == "velocity":
            slowest_hz = [max(line.hz / 2, _LOWEST_HZ) for line in lines]
            return min(ISO_BAND_HZ[0], shaft_hz / 2 or np.inf, *slowest_hz), ISO_BAND_HZ[1]
        return 0, max([_ENVELOPE_ORDERS * shaft_hz, *(_HARMONICS * one.hz for one in lines)]) or _ENVELOPE_HZ

    def _spectrum(self, view: View, top_hz: float) -> tuple[Spectrum, str]:
        """Return it with its unit."""
        rate_hz, signal, unit = self.waveform.rate_hz, self._signal, samples.unit_of(self.waveform)
        if view == "envelope":
            return envelopes(self._start, rate_hz, top_hz).overall, OVER_NOISE
        if view == "envelope_amplitude":
            return fine_spectrum(_envelope(signal, rate_hz, self._band_hz), rate_hz), unit
        if view == "velocity":
            factor, given = si_factor(self.waveform), self.waveform.calibration
            signal = signal if given and given.dimension == "velocity" else _integral(signal, rate_hz)
            signal, unit = signal * (1000 * (factor or 1)), "mm/s" if factor else "uncalibrated"
        return fine_spectrum(signal, rate_hz), unit


def fine_spectrum(signal: Floats, rate_hz: float) -> Spectrum:
    """Return the spectrum under Hann's window, also between its lines, where a tone would read 15% low."""
    size = signal.shape[-1]
    window = 1 - np.cos(np.linspace(0, 2 * np.pi, size + 1, dtype=np.float32)[:-1] + np.float32(np.pi / size))
    centred = (signal - (signal @ window)[..., None] / window.sum(dtype=np.float64)).astype(np.float32)
    points = fft.next_fast_len(size * (2 if signal.size > _LONG_SAMPLES else 4), real=True)
    values = np.abs(fft.rfft(centred * window, points))
    return Spectrum(values * np.float32(np.sqrt(2) / size), rate_hz / points)


def _with_summits(values: Floats, part: slice) -> tuple[Array, Floats]:
    """Return the indices and values of a part, with each peak moved to the top of the parabola through it."""
    first, own = max(part.start, 1), values[part].copy()
    around = values[first - 1 : part.stop + 1]
    peaks = first + np.flatnonzero((around[1:-1] > around[:-2]) & (around[1:-1] >= around[2:]))
    rise, fall = values[peaks] - values[peaks - 1], values[peaks] - values[peaks + 1]
    shifts, places = (rise - fall) / (rise + fall) / 2, np.arange(part.start, part.stop, dtype=np.float64)
    places[peaks - part.start] += shifts
    own[peaks - part.start] += (rise - fall) * shifts / 4
    return places, own


def _integral(signal: Array, rate_hz: float) -> Array:
    """Dividing a finished spectrum by the frequency would pull its low peaks off their places."""
    size, points = len(signal), fft.next_fast_len(len(signal), real=True)
    lines = fft.rfft(signal - signal.mean(), points)
    lines[1:] /= 2j * np.pi * fft.rfftfreq(points, 1 / rate_hz)[1:]
    integral, ramp = fft.irfft(lines, points)[:size], np.linspace(-1, 1, size)
    return np.asarray(integral - ramp * (integral @ ramp / (ramp @ ramp)))


def _envelope(signal: Array, rate_hz: float, band_hz: tuple[float, float]) -> Floats:
    """Return the amplitude of a band at each sample."""
    points = fft.next_fast_len(len(signal), real=True)
    band = slice(*(int(hz / rate_hz * points) for hz in band_hz))
    lines = fft.rfft((signal - signal.mean()).astype(np.float32), points)[band]
    return np.asarray(2 * np.abs(fft.ifft(lines, points)[: len(signal)]))
