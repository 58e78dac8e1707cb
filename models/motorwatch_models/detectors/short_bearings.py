"""Judges the bearings from captures that are too short for the network, by the mean of the latest ones.

Averaging lowers the noise, but leaves the lines as coarse as they were. So damage must be plainer than in
a burst, and a line that the shaft, the vanes or the supply could make is given the benefit of the doubt.
"""

import math

from motorwatch_core.faults import Fault
from motorwatch_core.finding import Evidence, Figure
from motorwatch_models.detectors.bearing_bursts import band_checks, carried_hz, why_unfit
from motorwatch_models.detectors.bearing_evidence import AS_ESTIMATED
from motorwatch_models.detectors.capture import Capture, Judgement
from motorwatch_models.findings.coverage import BEARINGS
from motorwatch_models.findings.symptom import Impacts, Symptom, rounded
from motorwatch_models.kinematics.lines import Line, expected_lines
from motorwatch_models.kinematics.train import fitted_bearings
from motorwatch_models.signal import Array
from motorwatch_models.signal.pulse_families import (
    ORDERS,
    Families,
    Family,
    envelope_powers,
    noise_height,
    piece_count,
)
from motorwatch_models.signal.velocity import band_rms

_FAULTS: dict[str, Fault] = {
    "outer_race": "bearing_outer_race",
    "inner_race": "bearing_inner_race",
    "ball": "bearing_ball",
}
_ENOUGH_TURNS = 24  # So many, over all captures, must show no damage before the bearings count as checked.
_LOW_ORDER, _HIGH_ORDER = 2.2, 13.5  # These span the race orders of bearings with 6 to 24 balls.
_SPEED_DOUBT = 0.02  # A short capture cannot refine the speed, which may be off by this share.
# These are depths of pulsing. The first is one and a half times the most that a sound bearing shows.
_NAMED_DEPTH, _UNNAMED_DEPTH = 0.15, 0.22
_HOLD_SHARE = 0.7  # Of that depth. Down to it, a finding does not end.
_FIRST_SIGMAS, _NEXT_SIGMAS = 4.3, 2.3  # Noise passes these once in 100,000, and once in 100.
_LEAST_HEIGHTS = 2.0, 1.5  # However long it is averaged, a floor is not smoother than this.
_SUMMIT = 0.75  # Of the highest point beside it. A lower one is the flank of another line.
_FRACTION_SHARE, _NEIGHBOUR_SHARE = 0.25, 0.5  # Of a line's height. Such kin make it another's harmonic.
_SAME_LINE, _NEAR_LINE = 0.006, 0.035  # These are shares of a frequency.
_DRIVE_SLIP = 0.05  # A drive's lines lie up to this far above the even harmonics of the shaft.
_GONE_SHARE = 0.4  # Of the mean's depth. A capture that shows less of a line is of a mended bearing.
_CONFIDENCE = 0.6  # The speed is taken on trust.
_UNEXPECTED = (
    "Impacts repeat {order:.2f} times a turn, as no listed bearing's do; "
    "check the speed, or send a capture of 0.5 s."
)
_COARSE = (
    "Captures this short show only plain damage, and none whose rate is that of a harmonic of the shaft."
)


def judge_short(capture: Capture) -> Judgement:
    rate_hz, shaft_hz, kept = capture.waveform.rate_hz, capture.shaft_hz, capture.state.short
    if (reason := why_unfit(capture)) or not shaft_hz:
        return Judgement(checks={BEARINGS: reason})
    turns, lines = capture.duration_s * shaft_hz, expected_lines(capture.motor, shaft_hz)
    own = envelope_powers(capture.bursts.whole, rate_hz, shaft_hz)
    mean, count = kept.add(own, turns, shaft_hz, capture.time)
    found = _Search(mean, count, turns, shaft_hz, lines, carried_hz(rate_hz)).damage()
    if found and found[0].depth_in(own[found[0].band]) < _GONE_SHARE * found[0].depth:
        kept.forget()
        mean, count = kept.add(own, turns, shaft_hz, capture.time)
        found = _Search(mean, count, turns, shaft_hz, lines, carried_hz(rate_hz)).damage()
    symptoms = [_symptom(capture, shaft_hz, count, *found)] if found else []
    if found and not found[1] and any(not one.orders.estimated for one in fitted_bearings(capture.motor)):
        # Sound machines pulse at odd rates too, and only a burst can tell those from damage at a wrong speed.
        if symptoms[0].severity:
            return Judgement(checks={BEARINGS: _UNEXPECTED.format(order=found[0].order)})
        symptoms = []
    if (needed := math.ceil(_ENOUGH_TURNS / turns)) > count and not any(one.severity for one in symptoms):
        reason = (
            f"The waveform is {capture.duration_s:.2f} s long; 0.5 s is needed, or {needed} such in a row."
        )
        return Judgement(symptoms, {BEARINGS: reason})
    checks = {BEARINGS: "", "faint bearing damage": _COARSE} | band_checks(capture)
    for line in lines:
        if line.kind in _FAULTS and not _LOW_ORDER < line.hz / shaft_hz < _HIGH_ORDER:
            checks[f"the {line.name}"] = "Its rate is outside the range that captures this short can show."
    return Judgement(symptoms, checks)


class _Search:
    """This looks for a bearing's impacts in the mean spectra of so many captures."""

    def __init__(
        self, powers: Array, count: int, turns: float, shaft_hz: float, lines: list[Line], top_hz: float
    ) -> None:
        pieces = piece_count(turns)
        self._families, self._resolution = Families(powers, count * pieces), pieces / turns
        self._first, self._next = (
            max(least, noise_height(count * pieces, sigmas))
            for least, sigmas in zip(_LEAST_HEIGHTS, (_FIRST_SIGMAS, _NEXT_SIGMAS), strict=True)
        )
        self._shaft_hz, self._lines, self._top = shaft_hz, lines, min(_HIGH_ORDER, top_hz / shaft_hz)

    def damage(self) -> tuple[Family, list[Line], float] | None:
        """Return the plainest impacts, the bearings' lines that they fit, and the depth that proves them."""
        searched = slice(*ORDERS.searchsorted([_LOW_ORDER, self._top]))
        if self._families.heights[:, searched].max(initial=0) < self._first:
            return None
        spans = [(line, *self._span(line)) for line in self._lines if line.kind in _FAULTS]
        trials = [
            (low, high, _NAMED_DEPTH) for _, low, high in spans if low > _LOW_ORDER and high < self._top
        ]
        trials.append((_LOW_ORDER, self._top, _UNNAMED_DEPTH))
        families = ((self._families.best(low, high), depth) for low, high, depth in trials)
        held = [one for one in families if one[0].depth > _HOLD_SHARE * one[1] and self._is_damage(one[0])]
        if not held:
            return None
        family, depth = max(held, key=lambda one: (one[0].depth >= one[1], -one[1], one[0].depth))
        return family, [line for line, low, high in spans if low <= family.order <= high], depth

    def _span(self, line: Line) -> tuple[float, float]:
        order, doubt = line.hz / self._shaft_hz, line.doubt + _SPEED_DOUBT
        return order * (1 - doubt), order * (1 + doubt)

    def _is_damage(self, family: Family) -> bool:
        order, (first, second, *_) = family.order, family.heights
        near = family.spectrum[abs(ORDERS - order) < self._resolution]
        if first < self._first or second < self._next or first < _SUMMIT * near.max():
            return False
        fractions = ((order / 2, order * 3 / 2), (order / 3, order * 2 / 3, order * 4 / 3))
        if any(min(family.heights_at(*kin)) - 1 > _FRACTION_SHARE * (first - 1) for kin in fractions):
            return False
        if 0 < order % 2 < _DRIVE_SLIP * (order - order % 2):
            return False
        return not any(self._explains(line, family) for line in self._lines)

    def _explains(self, line: Line, family: Family) -> bool:
        spacing = line.hz / self._shaft_hz
        harmonic = max(1, round(family.order / spacing))
        apart = abs(family.order / (harmonic * spacing) - 1)
        if line.kind == "supply":
            return apart < _SAME_LINE + line.doubt
        if line.kind in ("vane", "mesh"):
            return apart < _NEAR_LINE + line.doubt
        if line.kind != "shaft" or apart > _NEAR_LINE + line.doubt:
            return False
        # Knocks once a turn make every harmonic alike, and vanes make the hiss swell with few overtones.
        first, _, *higher = family.heights
        neighbour = max(family.heights_at(family.order - spacing, family.order + spacing))
        sharp = family.depth > _UNNAMED_DEPTH and min(higher[:1], default=math.inf) > self._next
        on_it = apart < _SAME_LINE and not line.doubt
        return on_it or neighbour - 1 > _NEIGHBOUR_SHARE * (first - 1) or not sharp


def _symptom(
    capture: Capture, shaft_hz: float, count: int, family: Family, fits: list[Line], proof: float
) -> Symptom:
    """A sensor hears the far bearing too. Where both fit, the near one is named."""
    channel, band_hz = capture.waveform.channel, family.band_hz(capture.waveform.rate_hz)
    line_hz, places = family.order * shaft_hz, [line.part.removesuffix("_bearing") for line in fits]
    faults = {_FAULTS[line.kind] for line in fits}
    end = capture.point if capture.point in places else next(iter(places), None)
    named = fits[places.index(end)] if end and len(faults) == 1 else None
    expected = rounded(named.hz / shaft_hz) if named else None
    match = f"the {named.name} rate is {expected:.2f}" if named else "no one part is known to make that"
    if named and any(one.place == end and one.orders.estimated for one in fitted_bearings(capture.motor)):
        match += AS_ESTIMATED
    seen = f"the mean of the last {count} captures" if count > 1 else "one capture"
    summary = (
        f"Impacts repeat at {line_hz:.0f} Hz, {family.order:.2f} times a turn at {60 * shaft_hz:.0f} rpm; "
        f"{match}, if that speed is right. They make the envelope pulse by {family.depth:.0%} in the band "
        f"from {band_hz[0]:.0f} to {band_hz[1]:.0f} Hz, in {seen} of {capture.duration_s:.2f} s."
    )
    figures = (
        Figure("envelope pulsing", rounded(100 * family.depth), "%", limit=100 * proof),
        Figure("impacts per turn", rounded(family.order), "", baseline=expected),
    )
    evidence = Evidence(summary, figures, channel, lines_hz=tuple(map(rounded, family.orders * shaft_hz)))
    strength = family.depth * band_rms(capture.bursts.spectra[0], *band_hz)
    return Symptom(
        _FAULTS[named.kind] if named else "bearing",
        "warning" if family.depth >= proof else None,
        _CONFIDENCE,
        evidence,
        size=strength,
        impacts=Impacts(family.order, end),
        sizes={f"{channel} impacts": math.log2(strength + 1e-12)},
    )
