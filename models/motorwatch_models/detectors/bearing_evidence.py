"""Puts an accusation of a bearing into words and figures that an analyst can check."""

import math
from dataclasses import dataclass

from motorwatch_core.faults import Fault
from motorwatch_core.finding import Evidence, Figure
from motorwatch_models.detectors.bearing_scores import CAGE, SOUND_DEPTH, Score
from motorwatch_models.findings.symptom import Impacts, Symptom, rounded
from motorwatch_models.kinematics.train import FittedBearing

AS_ESTIMATED = " as estimated from its size, which may be 10% off"
_UNCONFIRMED_CONFIDENCE = (
    0.6  # This is the most for a part that rests on a speed or an order that is not sure.
)


@dataclass(frozen=True)
class Accusation:
    fault: Fault
    score: Score
    bearing: FittedBearing | None = None  # This is the likeliest one,
    only_there: bool = False  # and this says that no other could make the line.
    rivals: tuple[Score, ...] = ()  # These parts could make it as well.
    doubt: str = ""  # This says why the speed allows no part to be named.
    proven: bool = True


def symptom_of(accusation: Accusation, channel: str, model: str) -> Symptom:
    score, suspect = accusation.score, accusation.score.suspect
    shaft_hz = score.burst.speed.shaft_hz
    order, confidence = suspect.line_hz / shaft_hz, 1 / (1 + math.exp(-score.log_odds))
    match = _match(accusation)
    names_a_part = accusation.fault == score.fault and score.bearing is not None
    if names_a_part and not score.burst.speed.certainty:
        match += ", if that speed is right, which the spectrum does not confirm"
    if names_a_part and (score.searched or not score.burst.speed.certainty):
        confidence = min(confidence, _UNCONFIRMED_CONFIDENCE)
    heights_db = ", ".join(f"{20 * math.log10(max(height, 1)):.0f}" for height in suspect.heights)
    summary = (
        f"Impacts {'come in bouts' if score.part == CAGE else 'repeat'} at {suspect.line_hz:.1f} Hz, "
        f"{order:.2f} times a turn at {60 * shaft_hz:.0f} rpm; {match}. "
        f"They make the envelope pulse by {suspect.depth:.0%} "
        f"(a sound bearing: under {SOUND_DEPTH:.0%}), and in the band from {suspect.band_hz[0]:.0f} to "
        f"{suspect.band_hz[1]:.0f} Hz the first four harmonics stand {heights_db} dB above the noise."
    )
    expected = rounded(score.expected) if score.expected and not accusation.doubt else None
    figures = (
        Figure("envelope pulsing", rounded(100 * suspect.depth), "%", limit=100 * SOUND_DEPTH),
        Figure("impacts per turn", rounded(order), "", baseline=expected),
    )
    lines_hz = tuple(rounded(harmonic * suspect.line_hz) for harmonic in range(1, len(suspect.heights) + 1))
    places = dict.fromkeys(one.bearing.place for one in (score, *accusation.rivals) if one.bearing)
    candidates = tuple(f"{place}_bearing" for place in places) if len(places) > 1 else ()
    evidence = Evidence(summary, figures, channel, lines_hz=lines_hz, model=model, candidates=candidates)
    place = accusation.bearing.place if accusation.bearing else None
    return Symptom(
        accusation.fault,
        "warning" if accusation.proven else None,
        confidence,
        evidence,
        size=score.strength,
        impacts=Impacts(suspect.line_hz / score.motor_hz, place, accusation.only_there),
        sizes={f"{channel} impacts": math.log2(score.strength + 1e-12)},  # Twice as strong is clearly worse.
    )


def bearing_in_words(bearing: FittedBearing) -> str:
    return f"the {bearing.place.replace('_', '-')} bearing"


def _match(accusation: Accusation) -> str:
    score = accusation.score
    if accusation.doubt:
        return f"no part is named, since {accusation.doubt}"
    if not score.bearing:
        return "that is no harmonic of the shaft or the supply"
    rates = []
    for one in (score, *accusation.rivals):
        if one.bearing and one.expected:
            # All rates are given to a turn of the same shaft, so that they can be compared.
            rate = one.expected * one.burst.speed.shaft_hz / score.burst.speed.shaft_hz
            estimated = AS_ESTIMATED * one.bearing.orders.estimated
            part = one.part.replace("_", "-")
            rates.append(f"{bearing_in_words(one.bearing)}'s {part} rate is {rate:.2f}{estimated}")
    return " and ".join(rates) + ", so any of these could make them" * bool(accusation.rivals)
