"""Has the IInception network score a waveform's bursts, and turns the scores into a bearing symptom."""

import math
from dataclasses import dataclass

import numpy as np

from motorwatch_core.faults import Fault
from motorwatch_core.finding import Evidence, Figure
from motorwatch_core.plant.motor import End, Nameplate
from motorwatch_models.findings.symptom import Symptom, rounded
from motorwatch_models.kinematics.speed import other_speed_hz
from motorwatch_models.networks import Scorer
from motorwatch_models.signal import Array
from motorwatch_models.signal.order_image import Burst, Suspect
from motorwatch_models.state.baseline import Normal

# The network's outputs, in order. Each is the log-odds of that damage against a sound bearing.
BEARING_FAULTS: tuple[Fault, ...] = ("bearing_outer_race", "bearing_inner_race", "bearing_ball", "bearing")
_PARTS = ("outer-race", "inner-race", "ball")
SOUND_DEPTH = 0.1  # The envelopes of sound bearings pulse up to about this deep.
PLAIN_LOG_ODDS = 2.0  # Need no history: about 1% of simulated sound bursts score this.
_DOUBT = 1.5  # Asked in addition of an ambiguous line, and of one that the given bearings cannot make.
_HISTORY_BONUS = 2.0  # Asked less where this motor's own log-odds have always been lower,
_HISTORY_SIGMAS = 3.0  # by this many standard deviations.
_HOLD_LOG_ODDS = -2.0
_PART_MARGIN = 0.5  # A part is named if it leads the next by this.
_SAME_LINE = 0.003  # As a share of the frequency.
_MIN_TURNS = 4
_MIN_BAND_ORDERS = 25  # A sensor with less bandwidth than this many shaft harmonics cannot carry impacts.


@dataclass(frozen=True)
class Score:
    """One suspected line, over all of a waveform's bursts."""

    fault: Fault
    log_odds: float
    suspect: Suspect
    burst: Burst  # The one that showed it best.
    expected: tuple[End, float] | None  # Whose geometry puts it where, as an order.

    @property
    def shaft_hz(self) -> float:
        return self.burst.speed.shaft_hz


def why_unfit(duration_s: float, rate_hz: float, shaft_hz: float | None) -> str:
    """Why the bearings cannot be judged from such a waveform; empty if they can."""
    if not shaft_hz:
        return "The speed is not known, so the bearings were not judged: give the rpm or the rated rpm."
    if duration_s * shaft_hz < _MIN_TURNS:
        return f"The bearings were not judged: the waveform covers fewer than {_MIN_TURNS} turns."
    if rate_hz < (needed_hz := 2 * _MIN_BAND_ORDERS * shaft_hz):
        return f"The bearings were not judged: at this speed they need a sample rate of {needed_hz:.0f} Hz."
    return ""


def score_bearings(
    signals: list[Array], rate_hz: float, shaft_hz: float, motor: Nameplate, end: End, network: Scorer
) -> list[Score]:
    """The best score for each fault that can be looked for. A sensor hears the far bearing too."""
    far: End = "non_drive_end" if end == "drive_end" else "drive_end"
    geometries = {orders: place for place in (far, end) if (orders := motor.orders(place))}
    top_order = max((orders.bpfi for orders in geometries), default=0)
    bursts = [Burst.analyse(signal, rate_hz, shaft_hz, motor.supply_hz, top_order) for signal in signals]
    by_line = list(zip(*(burst.suspects(list(geometries)) for burst in bursts), strict=True))
    lines: list[tuple[int, tuple[End, float] | None]] = [
        (part, (place, order))
        for orders, place in geometries.items()
        for part, order in enumerate((orders.bpfo, orders.bpfi, 2 * orders.bsf))
    ]
    lines.append((len(_PARTS), None))
    logits = network.logits(np.array([suspect.image for suspects in by_line for suspect in suspects]))
    by_output = logits.reshape(len(lines), len(bursts), -1).swapaxes(1, 2).tolist()
    best: dict[int, Score] = {}
    for (output, where), suspects, outputs in zip(lines, by_line, by_output, strict=True):
        own = outputs[output]
        log_odds, clearest = sum(own) / len(own), own.index(max(own))
        if output not in best or log_odds > best[output].log_odds:
            best[output] = Score(
                BEARING_FAULTS[output], log_odds, suspects[clearest], bursts[clearest], where
            )
    return list(best.values())


def why_wrong_speed(scores: list[Score]) -> str:
    """At a wrong speed, a rub or a vane passes for a bearing. Empty unless that is what seems to be so."""
    lead = max(scores, key=lambda score: score.log_odds)
    burst = lead.burst
    if lead.log_odds < PLAIN_LOG_ODDS:
        return ""
    if not (other_hz := other_speed_hz(burst.spectra, burst.given_hz, burst.supply_hz)):
        return ""
    order = lead.suspect.line_hz / other_hz
    if abs(order - round(order)) > _SAME_LINE * order:
        return ""
    return (
        f"The bearings were not judged: the spectrum shows no shaft at {60 * burst.given_hz:.0f} rpm, "
        f"but one at {60 * other_hz:.0f} rpm; check the speed."
    )


def bearing_symptom(scores: list[Score], past: dict[str, Normal], channel: str, model: str) -> Symptom | None:
    """`past` holds this motor's healthy log-odds by fault, where they are known."""
    *named, unnamed = scores

    def enough(score: Score) -> float:
        if score.suspect.ambiguous or (score is unnamed and named):
            return PLAIN_LOG_ODDS + _DOUBT
        return PLAIN_LOG_ODDS if score is unnamed else _enough(past.get(score.fault))

    proven = sorted((score for score in named if score.log_odds >= enough(score)), key=lambda s: -s.log_odds)
    if proven:
        clear = len(proven) == 1 or proven[0].log_odds - proven[1].log_odds >= _PART_MARGIN
        return _symptom(proven[0].fault if clear else "bearing", proven[0], True, channel, model)
    if unnamed.log_odds >= enough(unnamed):
        return _symptom("bearing", unnamed, True, channel, model)
    lead = max(scores, key=lambda score: score.log_odds - enough(score))
    return _symptom(lead.fault, lead, False, channel, model) if lead.log_odds >= _HOLD_LOG_ODDS else None


def _enough(past: Normal | None) -> float:
    if past is None:
        return PLAIN_LOG_ODDS
    unusual = past.mean + _HISTORY_SIGMAS * max(1, math.sqrt(past.variance))
    return min(PLAIN_LOG_ODDS, max(PLAIN_LOG_ODDS - _HISTORY_BONUS, unusual))


def _symptom(fault: Fault, score: Score, proven: bool, channel: str, model: str) -> Symptom:
    suspect, order = score.suspect, score.suspect.line_hz / score.shaft_hz
    match, expected = "that is no harmonic of the shaft or the supply", None
    if score.expected:
        end, expected = score.expected[0].replace("_", "-"), rounded(score.expected[1])
        match = f"the {end} bearing's {_PARTS[BEARING_FAULTS.index(score.fault)]} rate is {expected:.2f}"
    heights_db = ", ".join(f"{20 * math.log10(max(height, 1)):.0f}" for height in suspect.heights)
    summary = (
        f"Impacts repeat at {suspect.line_hz:.1f} Hz, {order:.2f} times a turn at "
        f"{60 * score.shaft_hz:.0f} rpm; {match}. They make the envelope pulse by {suspect.depth:.0%} "
        f"(a sound bearing: under {SOUND_DEPTH:.0%}), and in the band from {suspect.band_hz[0]:.0f} to "
        f"{suspect.band_hz[1]:.0f} Hz the first four harmonics stand {heights_db} dB above the noise."
    )
    figures = (
        Figure("envelope pulsing", rounded(100 * suspect.depth), "%", limit=100 * SOUND_DEPTH),
        Figure("impacts per turn", rounded(order), "", baseline=expected),
    )
    lines_hz = tuple(rounded(harmonic * suspect.line_hz) for harmonic in range(1, len(suspect.heights) + 1))
    evidence = Evidence(summary, figures, channel, lines_hz=lines_hz, model=model)
    return Symptom(fault, "warning" if proven else None, 1 / (1 + math.exp(-score.log_odds)), evidence)
