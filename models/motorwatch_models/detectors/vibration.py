"""Judges vibration and sound waveforms: the level against ISO zones and the baseline, then its cause."""

import math
import statistics
from dataclasses import dataclass, replace

import msgspec

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.plant.motor import End, Nameplate
from motorwatch_models.detectors.artefacts import false_level, only_hiss
from motorwatch_models.detectors.bearings import (
    BEARING_FAULTS,
    bearing_symptom,
    score_bearings,
    why_unfit,
    why_wrong_speed,
)
from motorwatch_models.detectors.captures import BURST_S, MIN_BURST_S, Outcome, pieces, sensor_fault
from motorwatch_models.detectors.levels import levels_db, louder, sized
from motorwatch_models.detectors.limits import iso_zones, limit_symptoms
from motorwatch_models.detectors.orders import order_pattern
from motorwatch_models.findings.symptom import Symptom
from motorwatch_models.networks import Scorer
from motorwatch_models.signal import Array
from motorwatch_models.signal.spectrum import amplitude_spectrum, quick_part
from motorwatch_models.signal.velocity import ISO_BAND_HZ, in_si, si_factor, velocity_spectrum
from motorwatch_models.state.baseline import Baseline, OperatingPoint, Pair, Sample, within_band

_BURST_TURNS, _LONGEST_BURST_S = 30, 4.0  # A slow shaft gets a longer burst.
_STILL_M_S2 = 0.03  # Less than any turning motor gives.
_SENSOR_NOISE_M_S2, _SENSOR_NOISE_MM_S = 0.25, 0.15  # What a cheap MEMS sensor gives at rest.
_DETACHED_DB = 18
_DB_PER_SPEED = 25  # The most that the level falls as the logarithm of the speed falls by 1.
_BURST_WORTH = 38  # In readings, towards a baseline: four bursts make one.
_LONGEST_PAUSE_S = HOUR_S  # Between captures, to count as running time.


@dataclass(frozen=True)
class Context:
    """What is known of the motor at the time of a waveform."""

    motor: Nameplate
    end: End
    point: OperatingPoint
    shaft_hz: float | None
    turning: bool  # By another sensor's word, or by a speed that may be a nominal one.
    witnessed: bool  # Readings of speed or current show it running.
    may_learn: bool


class VibrationJudge(msgspec.Struct):
    """For one sensor at one kind of sample rate."""

    rate_hz: float = 0.0
    baseline: Baseline = msgspec.field(default_factory=Baseline)
    time: float | None = None
    network: str = ""  # The version whose log-odds are in the baseline.

    def judge(
        self, waveform: Waveform, signal: Array, time: float, context: Context, network: Scorer
    ) -> Outcome:
        rate_hz, channel = waveform.rate_hz, waveform.channel
        motor, shaft_hz = context.motor, context.shaft_hz
        duration_s = len(signal) / rate_hz
        if duration_s < MIN_BURST_S:
            return Outcome("cannot_assess", f"The waveform is {duration_s:.2f} s long; 0.5 s is needed.")
        if self.network != network.version:
            self._forget_log_odds(network.version)
        to_si, signal = si_factor(waveform), in_si(waveform, signal)
        burst_s = min(max(BURST_S, _BURST_TURNS / (shaft_hz or math.inf)), _LONGEST_BURST_S)
        bursts = pieces(signal, burst_s * rate_hz)
        spectra = [amplitude_spectrum(quick_part(burst), rate_hz) for burst in bursts]
        levels = [levels_db(spectrum, rate_hz, channel, shaft_hz) for spectrum in spectra]
        level = {name: statistics.median(each[name] for each in levels) for name in levels[0]}
        velocity_mm_s = math.pow(10, level["velocity"] / 20) if to_si and "velocity" in level else None
        state, gap = self.baseline.reference(context.point) or (None, (0.0, 0.0))
        past = state.normals if state else {}
        rises_db = {name: level[name] - past[name].mean for name in level if name in past}
        spread = float(signal.std())
        if quiet := _too_quiet(channel, rises_db, gap, velocity_mm_s, spread, context):
            return replace(quiet, count=len(bursts))

        symptoms = louder(rises_db, past, gap, channel)
        if velocity_mm_s and rate_hz >= 2 * ISO_BAND_HZ[1]:
            symptoms += limit_symptoms(motor, {"vibration": velocity_mm_s})
        doubt = false_level(waveform, bursts[0], spectra[0], shaft_hz, motor.supply_hz) if symptoms else ""
        reason, log_odds, bearing = why_unfit(duration_s, rate_hz, shaft_hz), {}, None
        if shaft_hz and not reason:
            scores = score_bearings(bursts, rate_hz, shaft_hz, motor, context.end, network)
            if not (reason := why_wrong_speed(scores)):
                shaft_hz = scores[0].shaft_hz
                log_odds = {str(score.fault): score.log_odds for score in scores}
                # At another speed, other lines fall near the bearing's, so the past says nothing.
                bearing = bearing_symptom(scores, past if within_band(gap) else {}, channel, network.version)
        if bearing and bearing.severity:
            if doubt:  # Impacts show at any gain, and may be what upsets the sensor.
                return Outcome("judged", doubt, [bearing], len(bursts), log_odds)
        elif doubt:
            return replace(sensor_fault(channel, doubt, count=len(bursts)), log_odds=log_odds)
        elif (not to_si or spread < _SENSOR_NOISE_M_S2) and not symptoms and only_hiss(spectra[0]):
            hiss = "The waveform holds only hiss, with no sign of a motor; check that the sensor is on it."
            return Outcome("cannot_assess", hiss, count=len(bursts), log_odds=log_odds)
        if bearing:
            symptoms.append(sized(bearing, rises_db))
        if shaft_hz and (velocity_mm_s or math.inf) >= iso_zones(motor).a_b:
            symptoms += _shaft_fault(symptoms, signal, rate_hz, shaft_hz, motor)

        seconds = duration_s if self.time is None else min(abs(time - self.time), _LONGEST_PAUSE_S)
        self.time = time
        self.baseline.seconds += seconds
        for each in levels if context.may_learn and not any(s.severity for s in symptoms) else ():
            samples = {name: Sample(value, count=_BURST_WORTH) for name, value in (each | log_odds).items()}
            self.baseline.learn(context.point, samples, _BURST_WORTH, seconds / len(levels))
        return Outcome("levels_only" if reason else "judged", reason, symptoms, len(bursts), log_odds)

    def _forget_log_odds(self, network: str) -> None:
        """Another network's low scores would lower the bar for this one's."""
        self.network = network
        for state in self.baseline.states:
            state.normals = {name: past for name, past in state.normals.items() if name not in BEARING_FAULTS}


def _too_quiet(
    channel: str,
    rises_db: dict[str, float],
    gap: Pair,
    velocity_mm_s: float | None,
    spread: float,
    context: Context,
) -> Outcome | None:
    """A motor at rest or, where it is known to run, a sensor that is no longer on it."""
    quiet_m_s2 = _STILL_M_S2 if context.turning else _SENSOR_NOISE_M_S2
    if (fall_db := -max(rises_db.values(), default=0)) > _DETACHED_DB + _DB_PER_SPEED * gap[0]:
        seen, running = f"The {channel} level is {fall_db:.0f} dB below its baseline", context.turning
    elif velocity_mm_s is not None and velocity_mm_s < _SENSOR_NOISE_MM_S and spread < quiet_m_s2:
        seen, running = "There is next to no vibration", context.witnessed
    else:
        return None
    if running:
        return sensor_fault(channel, f"{seen} although the motor is running; the sensor may have come off.")
    return Outcome("stopped", f"{seen}.")


def _shaft_fault(
    symptoms: list[Symptom], signal: Array, rate_hz: float, shaft_hz: float, motor: Nameplate
) -> list[Symptom]:
    """Every motor has some unbalance, so a pattern is named only once the velocity is too high."""
    names = {"vibration", "vibration velocity"}
    high = [s for s in symptoms if any(figure.name in names for figure in s.evidence.figures)]
    if not high:
        return []
    cause = max(high, key=lambda symptom: (symptom.severity is not None, symptom.fault == "high_vibration"))
    velocity = velocity_spectrum(signal[: int(_LONGEST_BURST_S * rate_hz)], rate_hz)
    if (pattern := order_pattern(velocity, shaft_hz, motor.supply_hz)) is None:
        return []
    evidence = replace(cause.evidence, summary=pattern.summary, lines_hz=pattern.lines_hz)
    return [replace(cause, fault=pattern.fault, confidence=pattern.confidence, evidence=evidence)]
