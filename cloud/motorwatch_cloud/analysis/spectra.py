"""A waveform's spectra for the eye, and the lines to look for in them. Amplitudes are RMS values."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple, get_args

import numpy as np
from pydantic import BaseModel, Field

from motorwatch_cloud.analysis import samples, thinning
from motorwatch_cloud.analysis.marked_lines import MarkedLine, View, marked_lines
from motorwatch_cloud.analysis.transforms import amplitude_in, centred, fine_spectrum, resampled, with_summits
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL
from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_models.kinematics.speed import shaft_speed_hz
from motorwatch_models.signal import Array
from motorwatch_models.signal.envelope import demodulation_bands, envelopes
from motorwatch_models.signal.spectrum import Spectrum
from motorwatch_models.signal.velocity import ISO_BAND_HZ, in_si, si_factor

SpeedSource = Literal["measured", "nameplate", "spectrum"]

OVER_NOISE = "× noise"
LEAST_SAMPLES = 256  # For an envelope or a spectrogram.
_MOST_SEARCHED = 1 << 18  # Samples. The detectors' envelope takes some twenty transforms of them.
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


def views_of(channel: str, samples_each: int) -> list[View]:
    """Return the spectra of a waveform that has so many samples of each phase."""
    if channel in ELECTRICAL:
        return ["spectrum"]
    views = [view for view in get_args(View) if view != "velocity" or channel == "vibration"]
    return [view for view in views if samples_each >= LEAST_SAMPLES or "envelope" not in view]


@dataclass
class Analyser:
    """It works out the spectra of a waveform's first phase. Lines of the `blamed` parts are always marked."""

    waveform: Waveform
    motor: Nameplate
    blamed: Collection[str] = ()

    def views(self) -> list[View]:
        return views_of(self.waveform.channel, self._size)

    def curves(self, points: int) -> dict[View, Curve]:
        return {view: self.curve(view, Zoom(points=points)) for view in self.views()}

    def curve(self, view: View, zoom: Zoom) -> Curve:
        if view not in self.views():
            raise InputError(f"view: this waveform has only {', '.join(self.views())}")
        reach_hz = self.waveform.rate_hz / (4 if "envelope" in view else 2)
        usual_low_hz, usual_high_hz = self._usual_range_hz(view)
        high_hz = min(zoom.high_hz or usual_high_hz, reach_hz)
        low_hz = min(usual_low_hz if zoom.low_hz is None else zoom.low_hz, high_hz)
        top_hz = high_hz if view == "spectrum" else min(max(high_hz, usual_high_hz), reach_hz)
        is_coarse = (high_hz - low_hz) * self.waveform.duration_s > zoom.points  # No peak's shape shows.
        spectrum, unit = self._spectrum(view, top_hz, is_coarse)
        part = thinning.covering(zoom.low_hz or 0, high_hz, spectrum.step_hz, len(spectrum.values))
        places, values = with_summits(spectrum.values, part)
        if zoom.low_hz is None:
            values[: int(low_hz / spectrum.step_hz)] = 0
        joined = thinning.joined_for(len(values), zoom.points)
        kept = thinning.highest_of_each(values, joined)
        analysed = min(self._size, _MOST_SEARCHED) if view == "envelope" else self._size
        own_names = {one.name for one in self._lines[view]}
        others = {one.name: one for one in chain(*self._lines.values()) if one.name not in own_names}
        return Curve(
            unit=unit,
            step_hz=spectrum.step_hz * joined,
            values=thinning.brief(values[kept]),
            lines=self._lines[view],
            other_lines=list(others.values()),
            start_hz=spectrum.step_hz * part.start,
            frequencies_hz=thinning.brief_places(places[kept] * spectrum.step_hz, spectrum.step_hz),
            is_thinned=joined > 1,
            range_hz=(low_hz, high_hz),
            reach_hz=reach_hz,
            duration_s=analysed / self.waveform.rate_hz,
            is_partial=analysed < self._size,
            band_hz=self._band_hz if view == "envelope_amplitude" else None,
            rpm=self._shaft_hz and round(60 * self._shaft_hz, 6),
            rpm_source=self._speed_source(),
        )

    @property
    def _size(self) -> int:
        return len(self.waveform.counts())

    @property
    def _start(self) -> Array:
        """This is as much as the detectors' envelope is made of, and in their units."""
        counts = self.waveform.counts()[:_MOST_SEARCHED, 0]
        return in_si(self.waveform, (counts - counts.mean()) * self.waveform.scale)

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

    def _spectrum(self, view: View, top_hz: float, is_coarse: bool) -> tuple[Spectrum, str]:
        """Return it with its unit. It is true up to `top_hz`."""
        waveform, unit = self.waveform, samples.unit_of(self.waveform)
        if view == "envelope":
            return envelopes(self._start, waveform.rate_hz, top_hz).overall, OVER_NOISE
        signal, scale = centred(waveform.counts()[:, 0]), abs(waveform.scale)
        if view == "envelope_amplitude":
            signal = centred(amplitude_in(signal, waveform.rate_hz, self._band_hz))
        is_integrated = False
        if view == "velocity":
            factor, given = si_factor(waveform), waveform.calibration
            is_integrated = not (given and given.dimension == "velocity")
            scale, unit = scale * 1000 * (factor or 1), "mm/s" if factor else "uncalibrated"
        signal, rate_hz = resampled(signal, waveform.rate_hz, top_hz, is_integrated)
        return fine_spectrum(signal * np.float32(scale), rate_hz, is_coarse), unit
