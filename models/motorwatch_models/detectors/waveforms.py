"""Hands each waveform to its judge, with the speed and load that go with it."""

import math
from collections.abc import Iterator

import msgspec

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL, VELOCITY_UNITS
from motorwatch_core.faults import Fault
from motorwatch_core.plant.motor import End, Nameplate
from motorwatch_models.detectors.artefacts import without_padding
from motorwatch_models.detectors.bearings import BEARING_FAULTS
from motorwatch_models.detectors.captures import BURSTS, MIN_BURST_S, Outcome, check_sensor, pieces
from motorwatch_models.detectors.electrical import ElectricalJudge
from motorwatch_models.detectors.sensors import STOPPED_RPM
from motorwatch_models.detectors.vibration import Context, VibrationJudge
from motorwatch_models.findings.symptom import Observation
from motorwatch_models.kinematics.speed import search_speed
from motorwatch_models.networks import Scorer
from motorwatch_models.signal import Array
from motorwatch_models.signal.envelope import envelopes
from motorwatch_models.signal.phasors import supplies_hz
from motorwatch_models.signal.velocity import si_factor
from motorwatch_models.state.baseline import OperatingPoint

_STRETCH_S = 10  # A long recording is judged in stretches of this, as if they had come one by one.
_WIDE_BAND_HZ = 9000  # Early damage shows only at higher rates, so a slower capture cannot clear it.
_DRIVE_RANGE = (0.25, 1.2)  # Of the rated speed.
# What a waveform that was judged only in part cannot rule out.
_NEED_MORE: tuple[Fault, ...] = (
    *BEARING_FAULTS,
    "unbalance",
    "misalignment",
    "looseness",
    "broken_rotor_bar",
)
_MIN_RATE_HZ, _MIN_ELECTRICAL_RATE_HZ = 50, 150  # Slower, and the shaft's or the supply's line is aliased.
_SAME_RATE = 0.15  # Levels are compared only between rates this close: a wider band holds more.
_MAX_BASELINES = 16  # For kinds of capture at one end; a node has three.
_MAX_SLIP = 0.07
_SURE_OF_SPEED = 0.8


class WaveformJudge(msgspec.Struct):
    vibration: dict[str, VibrationJudge] = {}
    electrical: ElectricalJudge = msgspec.field(default_factory=ElectricalJudge)

    def judge(
        self,
        waveform: Waveform,
        motor: Nameplate,
        end: End,
        readings: dict[str, float],
        network: Scorer,
        may_learn: bool,
    ) -> Iterator[tuple[Outcome, list[Observation]]]:
        """`readings` are those of the same moment, if there are any."""
        channel, time = waveform.channel, waveform.time
        rpm = readings.get("speed") if waveform.rpm is None else waveform.rpm
        source = f"{channel} {waveform.phases} {'wide' if waveform.rate_hz >= _WIDE_BAND_HZ else 'low'}"
        least_hz = _MIN_ELECTRICAL_RATE_HZ if channel in ELECTRICAL else _MIN_RATE_HZ
        if waveform.rate_hz < least_hz:
            yield (
                Outcome(
                    "cannot_assess", f"The sample rate is {waveform.rate_hz:g} Hz; {least_hz} Hz is needed."
                ),
                [],
            )
            return
        for whole in pieces(waveform.values(), _STRETCH_S * waveform.rate_hz):
            stretch = without_padding(whole)
            if rpm is not None and rpm < STOPPED_RPM:
                outcome = Outcome("stopped", "The shaft is not turning.")
            elif failed := check_sensor(waveform, stretch):
                outcome = failed
            elif channel in ELECTRICAL:
                outcome = self.electrical.judge(waveform, stretch, time, motor, rpm)
            else:
                shaft_hz = rpm / 60 if rpm else _nameplate_speed_hz(motor, stretch[:, 0], waveform.rate_hz)
                current = readings.get("current")
                point = OperatingPoint(
                    (
                        math.log(shaft_hz) if shaft_hz else math.nan,
                        math.log(current) if current and current > 0 else math.nan,
                    )
                )
                witnessed = "speed" in readings or "current" in readings
                context = Context(motor, end, point, shaft_hz, bool(rpm or readings), witnessed, may_learn)
                outcome = self._judge_of(waveform).judge(waveform, stretch[:, 0], time, context, network)
            yield outcome, _observations(outcome, source, channel, time)
            time += len(whole) / waveform.rate_hz

    def _judge_of(self, waveform: Waveform) -> VibrationJudge:
        """Levels are kept in SI units, so a change from one known unit to another keeps the baseline."""
        unit = waveform.unit
        if si_factor(waveform):
            unit = "mm/s" if unit in VELOCITY_UNITS else "m/s2"
        kind = f"{waveform.channel} {waveform.phases} {unit}"
        for key, judge in self.vibration.items():
            if key.partition(" ")[2] == kind and abs(judge.rate_hz / waveform.rate_hz - 1) < _SAME_RATE:
                return judge
        if len(self.vibration) >= _MAX_BASELINES:
            del self.vibration[min(self.vibration, key=lambda key: self.vibration[key].time or 0)]
        return self.vibration.setdefault(f"{waveform.rate_hz:.0f} {kind}", VibrationJudge(waveform.rate_hz))


def _observations(outcome: Outcome, source: str, channel: str, time: float) -> list[Observation]:
    if outcome.state == "sensor_fault":
        return [Observation(f"{source} sensor", [channel], time, outcome.count, BURSTS, outcome.symptoms)]
    if outcome.state not in ("judged", "levels_only"):
        return []
    blind_to = _NEED_MORE if outcome.reason else ()
    return [
        Observation(f"{source} sensor", [channel], time, outcome.count, BURSTS, []),
        Observation(source, [channel], time, outcome.count, BURSTS, outcome.symptoms, blind_to),
    ]


def _nameplate_speed_hz(motor: Nameplate, signal: Array, rate_hz: float) -> float | None:
    """On the mains, near enough to search from; on a drive, what the spectrum plainly shows."""
    if not motor.rated_rpm:
        return None
    rated_hz = motor.rated_rpm / 60
    if not motor.inverter:
        supplies = supplies_hz(motor.supply_hz)
        synchronous_hz = [supply / int(supply / rated_hz) for supply in supplies if supply >= rated_hz]
        return (rated_hz + min([*synchronous_hz, (1 + _MAX_SLIP) * rated_hz])) / 2
    if len(signal) < MIN_BURST_S * rate_hz or rate_hz < 20 * rated_hz:
        return None
    low_hz, high_hz = (share * rated_hz for share in _DRIVE_RANGE)
    speed = search_speed(envelopes(signal[: int(4 * rate_hz)], rate_hz, 6 * high_hz), low_hz, high_hz)
    return speed.shaft_hz if speed.certainty >= _SURE_OF_SPEED else None
