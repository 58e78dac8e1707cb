"""Limits that hold from the first day, whatever the motor's own past: ISO zones and the nameplate."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from motorwatch_core.data.quantities import unit_of
from motorwatch_core.faults import Fault
from motorwatch_core.finding import Evidence, Figure
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.series import Meaning
from motorwatch_models.findings.symptom import HOLD_SHARE, Symptom, grade, in_field, rounded

Thresholds = tuple[float, float]  # For a warning, and for a critical finding.

_WINDING_LIMIT_C = {"B": 130, "F": 155, "H": 180}
_FRAME_COOLER_K = 25  # Than the winding.
_WARNING_MARGIN_K = 15
_UNKNOWN_CLASS_C = (100, 120)  # Beyond what a frame reaches with the usual class B rise.
_USUAL_CLASS = "F"  # Nearly all motors are built to it, so it serves for a winding whose class is not given.
_WINDING_WARNING_K = 10  # Under the limit of its class.
_BEARING_C = (95, 105)  # Usual alarm and trip settings for a greased rolling bearing.
# Two levels take turns if one is so many times the other, with so many jumps of this share of the range.
_APART_TIMES, _LEAST_JUMPS, _JUMP_SHARE = 1.25, 4, 0.75
_THREE_PHASES = (("a", "b", "c"), ("ab", "bc", "ca"))
_OVERLOAD = (1.05, 1.25)  # Times the rated current and service factor.
_VOLTAGE_PERCENT = (10, 15)  # Off the rated voltage.
_UNBALANCE_PERCENT = (1.5, 5)  # NEMA derates from 1%; half a percent more allows for unequal sensors.
# A voltage that is lower, or so many times the rating, is not the supply's: it may be a sensor's battery.
_SUPPLY_LEAST_SHARE, _SUPPLY_MOST_TIMES = 0.125, 2
_MAINS_SPEED_SHARE = 0.9  # Slower than this, a motor is on a drive, whose voltage falls with speed.


@dataclass(frozen=True)
class Zones:
    """Boundaries in mm/s RMS: A is new, B fit for long service, C not, D damaging."""

    standard: str
    a_b: float
    b_c: float
    c_d: float

    def zone(self, velocity_mm_s: float) -> str:
        return "ABCD"[sum(velocity_mm_s >= boundary for boundary in (self.a_b, self.b_c, self.c_d))]


_SIZE_UNKNOWN = Zones("ISO 20816-3, size unknown", 2.3, 4.5, 7.1)
_SMALL = Zones("ISO 10816-1 class I", 0.71, 1.8, 4.5)
_LARGER = {  # By whether it is over 300 kW, and its mounting.
    (False, "rigid"): Zones("ISO 20816-3 group 2, rigid", 1.4, 2.8, 4.5),
    (False, "flexible"): Zones("ISO 20816-3 group 2, flexible", 2.3, 4.5, 7.1),
    (True, "rigid"): Zones("ISO 20816-3 group 1, rigid", 2.3, 4.5, 7.1),
    (True, "flexible"): Zones("ISO 20816-3 group 1, flexible", 3.5, 7.1, 11.0),
}


def iso_zones(motor: Nameplate) -> Zones:
    """A mounting that is not given counts as rigid. With no rated power, the middle row serves."""
    if (power_kw := motor.rated_power_kw) is None:
        return _SIZE_UNKNOWN
    return _SMALL if power_kw <= 15 else _LARGER[power_kw > 300, motor.mounting or "rigid"]


@dataclass(frozen=True)
class UpperLimit:
    fault: Fault
    levels: Callable[[Nameplate], Thresholds | None]  # None where the nameplate says too little.
    basis: Callable[[Nameplate, float], str]  # Where they come from, in words that fit the value.
    hold_share: float = HOLD_SHARE


def _vibration_levels(motor: Nameplate) -> Thresholds:
    zones = iso_zones(motor)
    return zones.b_c, zones.c_d


def _temperature_levels(motor: Nameplate) -> Thresholds:
    if not motor.insulation_class:
        return _UNKNOWN_CLASS_C
    critical = _WINDING_LIMIT_C[motor.insulation_class] - _FRAME_COOLER_K
    return critical - _WARNING_MARGIN_K, critical


def _winding_levels(motor: Nameplate) -> Thresholds:
    limit = _WINDING_LIMIT_C[motor.insulation_class or _USUAL_CLASS]
    return limit - _WINDING_WARNING_K, limit


def _insulation(motor: Nameplate, _: float) -> str:
    return f"insulation class {motor.insulation_class or 'not given'}"


def _current_levels(motor: Nameplate) -> Thresholds | None:
    if not motor.rated_current_a:
        return None
    allowed = motor.rated_current_a * (motor.service_factor or 1)
    return _OVERLOAD[0] * allowed, _OVERLOAD[1] * allowed


UPPER_LIMITS = {
    "vibration": UpperLimit(
        "high_vibration",
        _vibration_levels,
        lambda motor, value: f"zone {iso_zones(motor).zone(value)} of {iso_zones(motor).standard}",
    ),
    "temperature": UpperLimit("overheating", _temperature_levels, _insulation),
    "winding_temperature": UpperLimit("overheating", _winding_levels, _insulation),
    "bearing_temperature": UpperLimit(
        "overheating", lambda _: _BEARING_C, lambda *_: "a greased rolling bearing"
    ),
    "current": UpperLimit(
        "overload", _current_levels, lambda motor, _: f"rated {motor.rated_current_a:g} A", 1 / _OVERLOAD[0]
    ),
}


def upper_limits(motor: Nameplate) -> dict[str, Thresholds]:
    """Of each reading that has them."""
    return {channel: levels for channel, rule in UPPER_LIMITS.items() if (levels := rule.levels(motor))}


def held_levels(
    motor: Nameplate,
    meanings: Mapping[str, Meaning],
    latest: Mapping[str, list[float]],
    levels: Mapping[str, float],
) -> dict[str, float]:
    """Return the levels that are held against the limits, from each field's latest values.

    Most readings must pass a limit, so that a noisy sensor alone cannot. A third is enough where the rest
    stands well apart, as when two sensors take turns under one name.
    """
    held = dict(levels)
    for name in levels:
        if rule := UPPER_LIMITS.get(meanings[name].channel):
            own = sorted(latest[name])
            low, high = own[len(own) // 4], own[len(own) * 2 // 3]
            limits = rule.levels(motor) if high > _APART_TIMES * low else None
            apart = limits and (
                (high > 2 * low and high >= limits[1])
                or (meanings[name].role == "condition" and high >= limits[0] and _take_turns(latest[name]))
            )
            held[name] = high if apart else low
    return held


def _take_turns(values: list[float]) -> bool:
    """A passing disturbance also makes two groups, but goes from one to the other only twice."""
    least_jump = _JUMP_SHARE * (max(values) - min(values))
    return sum(abs(later - earlier) >= least_jump for earlier, later in pairwise(values)) >= _LEAST_JUMPS


def limit_symptoms(
    motor: Nameplate, levels: Mapping[str, float], meanings: Mapping[str, Meaning] | None = None
) -> Iterator[Symptom]:
    """Yield a symptom for each field of a running motor that is past a limit, or nearly so.

    A rule on one channel is a row of `UPPER_LIMITS`, and any other is added here.
    """
    own = {name: meanings[name] if meanings else meaning_of(name) for name in levels}
    own = {
        name: one
        for name, one in own.items()
        if one.quantity and one.role in ("condition", one.quantity.role)
    }
    rpm = next((levels[name] for name, meaning in own.items() if meaning.channel == "speed"), math.inf)
    phases: dict[str | None, str] = {}
    for name, meaning in own.items():
        symptom = _upper_limit(motor, name, meaning.channel, levels[name])
        if meaning.channel == "voltage":
            symptom, phases[meaning.axis] = _supply(motor, levels[name], rpm), name
        if symptom:
            yield in_field(symptom, name, meaning)
    for three in _THREE_PHASES:
        volts = [levels[phases[phase]] for phase in three if phase in phases]
        # Even with one phase lost, the other two are alike.
        if len(volts) == len(three) and max(volts) <= _SUPPLY_MOST_TIMES * sorted(volts)[1]:
            for symptom in voltage_unbalance(volts):
                yield replace(symptom, field=phases[three[0]])


def _upper_limit(motor: Nameplate, name: str, channel: str, value: float) -> Symptom | None:
    rule = UPPER_LIMITS.get(channel)
    if not rule or not (limits := rule.levels(motor)) or value < limits[0] * rule.hold_share:
        return None
    summary = (
        f"{channel.capitalize().replace('_', ' ')} is {value:.3g} {unit_of(channel)} against a limit of "
        f"{limits[0]:.3g} ({rule.basis(motor, value)})."
    )
    return over_limit(rule.fault, channel, name, value, unit_of(channel), limits, summary)


def voltage_unbalance(volts: list[float]) -> Iterator[Symptom]:
    percent = unbalance_percent(volts)
    if percent >= HOLD_SHARE * _UNBALANCE_PERCENT[0]:
        summary = (
            f"The phase voltages ({', '.join(f'{v:.4g}' for v in volts)}) are {percent:.1f}% unbalanced."
        )
        yield over_limit(
            "voltage_unbalance", "voltage", "voltage unbalance", percent, "%", _UNBALANCE_PERCENT, summary
        )


def unbalance_percent(phases: list[float]) -> float:
    """As NEMA defines it: the largest deviation from the mean."""
    mean = sum(phases) / 3
    return 100 * max(abs(phase - mean) for phase in phases) / mean if mean > 0 else 0


def over_limit(
    fault: Fault, channel: str, name: str, value: float, unit: str, limits: Thresholds, summary: str
) -> Symptom:
    figure = Figure(name, rounded(value), unit, limit=rounded(limits[0]))
    next_limit = rounded(limits[1]) if value < limits[1] else None
    evidence = Evidence(summary, (figure,), channel)
    size = value / limits[0] if limits[0] > 0 else limits[0] / min(value, -1)  # Levels in dB are below 0.
    return Symptom(fault, grade(value, *limits), 1.0, evidence, next_limit, size=size)


def _supply(motor: Nameplate, volts: float, rpm: float) -> Symptom | None:
    rated, slowed = motor.rated_voltage_v, rpm < _MAINS_SPEED_SHARE * (motor.rated_rpm or 0)
    if not rated or motor.inverter or (slowed and motor.inverter is None):
        return None
    if not _SUPPLY_LEAST_SHARE <= volts / rated <= _SUPPLY_MOST_TIMES:
        return None
    # The sensor may be wired from phase to phase, or from phase to neutral.
    nominal = rated if volts >= rated / 3**0.25 else rated / math.sqrt(3)  # The nearer, by ratio.
    percent = 100 * abs(volts / nominal - 1)
    if percent < HOLD_SHARE * _VOLTAGE_PERCENT[0]:
        return None
    side = "above" if volts > nominal else "below"
    summary = f"Voltage is {volts:.0f} V, {percent:.0f}% {side} the rated {nominal:.0f} V."
    return over_limit(
        "supply_voltage", "voltage", "voltage deviation", percent, "%", _VOLTAGE_PERCENT, summary
    )
