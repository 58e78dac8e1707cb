"""Turns the network's scores into accusations, and names a bearing or a part only where that is sure."""

import math
from dataclasses import replace

import numpy as np

from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.train import MOTOR
from motorwatch_models.detectors.bearing_evidence import Accusation
from motorwatch_models.detectors.bearing_scores import CAGE, SOUND_DEPTH, Score
from motorwatch_models.kinematics.speed import BALL_SLIP, plainer_speed_hz
from motorwatch_models.kinematics.train import FittedBearing, fitted_bearings, shaft_at
from motorwatch_models.state.saved import Normal

HOLD_LOG_ODDS = -2.0  # So much keeps a finding from ending.
PLAIN_LOG_ODDS = 2.0  # So much needs no history.
DEEP_DEPTH = 5 * SOUND_DEPTH  # Sound bearings under a heavy unbalance pulse up to 44% deep.
_UNNAMED_LOG_ODDS = 2.5  # The strongest of all lines is more often a look-alike than one at a known rate.
_UNLIKELY_LOG_ODDS = 3.0  # This is asked of a second bearing, and of a line that no given bearing makes.
_DOUBTED_LOG_ODDS = 3.5  # This is asked of a line that is ambiguous or shallow.
_SHALLOW_DEPTH = 2 * SOUND_DEPTH  # Some sound bearings pulse 16% deep at their own rates.
_CAGE_LOG_ODDS = 1.0  # The network has learned to ask for more depth of a cage than of a race.
_LEAST_LOG_ODDS = 0.5  # This is enough where the motor's own log-odds have always been lower,
_HISTORY_SIGMAS = 3.0  # by this many standard deviations.
_ESTIMATE_DOUBT = 1.0  # This is asked in addition of a line that was sought around an estimated order.
_SWELL_DEPTH = 3 * SOUND_DEPTH  # Sound machines swell at rates of their own, but not so deeply.
_PART_MARGIN = 0.5  # A part is named if it leads those with other lines by this,
_RIVAL_MARGIN = 2.5  # and a bearing if it leads those that could make the same line by this.
_SAME_LINE, _SAME_CAGE_LINE = 0.01, 0.03  # As shares of the frequency. A cage's is low, and known less well.
_SIDEBAND_HEIGHT = 4.0  # As a multiple of the floor. Noise does not reach it on both sides of a line.
_SECOND_SHARE = 0.25  # Of the lead's depth. A fainter line of another bearing may be one of its sidebands.
_HALF_SURE = 0.5  # A speed is no surer than this if only a line at twice a turn confirms it.


def accusations(
    scores: list[Score], past: dict[str, Normal], motor: Nameplate, point: str, wrong_speed: str
) -> list[Accusation]:
    """Return one for each bearing that shows damage. `past` holds this sensor's healthy log-odds by fault."""
    scores = [score for score in scores if not _is_of_another_shaft(score, scores)]
    # An estimate may be far off, so it never speaks against a line at another rate.
    has_rates = not wrong_speed and any(not score.searched for score in scores)

    def margin(score: Score) -> float:
        return score.log_odds - _enough(score, past.get(score.fault), has_rates)

    def of_one_bearing(best: Score, *others: Score) -> Accusation:
        if doubt := wrong_speed or _doubt_of_the_part(best, scores):
            return Accusation("bearing", best, doubt=doubt)
        clear = all(best.log_odds - one.log_odds >= _PART_MARGIN for one in others if one.fault != best.fault)
        placed = _placed(best, scores, motor, point)
        return placed if clear else replace(placed, fault="bearing")

    proven = sorted((score for score in scores if margin(score) >= 0), key=lambda score: -score.log_odds)
    if struck := [score for score in proven if score.bearing and score.part != CAGE]:
        second = [
            score
            for score in struck
            if _is_second_bearing(score, struck[0]) and _placed(score, scores, motor, point).only_there
        ]
        return [of_one_bearing(*own) for own in ([s for s in struck if s not in second], second) if own]
    if unnamed := [score for score in proven if not score.bearing]:
        return [Accusation("bearing", unnamed[0], doubt=wrong_speed)]
    if proven:  # The cage comes last, since any damage pulses at its rate if the balls are not quite alike.
        return [of_one_bearing(proven[0])]
    faint = sorted((score for score in scores if score.log_odds >= HOLD_LOG_ODDS), key=margin)[-1:]
    return [replace(_placed(score, scores, motor, point), fault=score.fault, proven=False) for score in faint]


def unusual_log_odds(past: Normal | None) -> float:
    """Return the log-odds from which a line is new to its sensor."""
    return past.mean + _HISTORY_SIGMAS * max(1, math.sqrt(past.variance)) if past else math.inf


def _enough(score: Score, past: Normal | None, has_rates: bool) -> float:
    """Return the log-odds that prove a line. `has_rates` says whether any bearing's rates are known."""
    unusual, depth = unusual_log_odds(past), score.suspect.depth
    if not score.bearing:
        clear = _UNLIKELY_LOG_ODDS if has_rates else _UNNAMED_LOG_ODDS
        plain = _DOUBTED_LOG_ODDS if score.suspect.ambiguous else clear
        return max(plain, unusual) if depth < _SWELL_DEPTH else plain
    if score.suspect.beside_supply or (score.suspect.beside_shaft and depth < DEEP_DEPTH):
        return _DOUBTED_LOG_ODDS
    if score.part == CAGE:
        return _CAGE_LOG_ODDS
    plain = _DOUBTED_LOG_ODDS if depth < _SHALLOW_DEPTH else PLAIN_LOG_ODDS
    return min(plain, max(_LEAST_LOG_ODDS, unusual)) + _ESTIMATE_DOUBT * score.searched


def _placed(best: Score, scores: list[Score], motor: Nameplate, point: str) -> Accusation:
    """Return what can be said of a line, given the other parts that could make it as well."""
    if not (bearing := best.bearing):
        return Accusation("bearing", best)
    rivals = [one for one in scores if _is_rival(one, best)]
    candidates = list(dict.fromkeys(one.bearing for one in (best, *rivals) if one.bearing))
    blamed = _nearest(candidates, motor, point) if candidates[1:] else bearing
    only_there = not candidates[1:] and _is_unlike_the_rest(bearing, motor)
    fault = best.fault if all(one.fault == best.fault for one in rivals) else "bearing"
    return Accusation(fault, best, blamed, only_there, tuple(rivals))


def _is_of_another_shaft(score: Score, scores: list[Score]) -> bool:
    """Impacts swell once a turn of their own shaft, so their sidebands say which of two shafts that is."""
    shaft = score.bearing and score.bearing.shaft
    others = (one for one in scores if one.bearing and one.bearing.shaft != shaft)
    alike = (one for one in others if one.log_odds >= PLAIN_LOG_ODDS and _is_same_line(one, score))
    return shaft is not None and any(_has_sidebands(one) and not _has_sidebands(score) for one in alike)


def _has_sidebands(score: Score) -> bool:
    sidebands_hz = score.suspect.line_hz + score.burst.speed.shaft_hz * np.array([-1.0, 1.0])
    return bool(score.burst.spectra.bands.at(sidebands_hz).min(axis=1).max() > _SIDEBAND_HEIGHT)


def _is_same_line(score: Score, other: Score) -> bool:
    share = _SAME_CAGE_LINE if score.part == CAGE else _SAME_LINE
    return abs(score.suspect.line_hz / other.suspect.line_hz - 1) < share


def _is_rival(score: Score, best: Score) -> bool:
    near = best.log_odds - score.log_odds <= _RIVAL_MARGIN
    return score is not best and score.bearing is not None and near and _is_same_line(score, best)


def _is_unlike_the_rest(bearing: FittedBearing, motor: Nameplate) -> bool:
    """Say whether no other bearing of its shaft is, or may be, of the same kind. A motor always has two."""
    others = [one for one in fitted_bearings(motor) if one.shaft == bearing.shaft and one != bearing]
    known = bearing.shaft.name != MOTOR or bool(others)
    return known and all(one.orders != bearing.orders for one in others)


def _nearest(candidates: list[FittedBearing], motor: Nameplate, point: str) -> FittedBearing | None:
    """A machine's only sensor is mostly on its motor, so that says nothing against a driven shaft."""
    shaft = shaft_at(motor, point)
    if shaft.name == MOTOR and any(one.shaft != shaft for one in candidates):
        return None
    near = [one for one in candidates if one.shaft == shaft]
    return min(near, key=lambda one: one.place != point, default=None)


def _doubt_of_the_part(best: Score, scores: list[Score]) -> str:
    """At another speed the same line is another part's. Return why that may be so, or nothing."""
    burst, line_hz = best.burst, best.suspect.line_hz
    if burst.speed.certainty > _HALF_SURE or burst.motor_hz or best.part == CAGE:
        return ""
    others = (one for one in scores if one is not best and one.part != CAGE and not one.burst.motor_hz)
    orders = [one.expected for one in others if one.expected]
    speeds_hz = (line_hz / harmonic / order for order in orders for harmonic in (1, 2))
    speeds_hz = (hz for hz in speeds_hz if not _is_of_the_cage(hz, best))
    if other_hz := plainer_speed_hz(burst.spectra, burst.given_hz, speeds_hz):
        return f"the spectrum points to a shaft at {60 * other_hz:.0f} rpm; check the speed"
    return ""


def _is_of_the_cage(hz: float, score: Score) -> bool:
    """Unlike balls pass a damaged race at the cage's rate as that race sees it. Such a line is no shaft."""
    if not score.bearing:
        return False
    cage, burst = score.bearing.orders.ftf, score.burst
    lines_hz = burst.speed.shaft_hz * np.array([cage, 2 * cage, 1 - cage])
    return bool(np.abs(lines_hz - hz).min() < BALL_SLIP * hz + 0.5 / burst.spectra.duration_s)


def _is_second_bearing(score: Score, lead: Score) -> bool:
    """Say whether a line of another bearing is plain, and is no harmonic or fraction of the lead's line."""
    low_hz, high_hz = sorted((score.suspect.line_hz, lead.suspect.line_hz))
    related = abs(high_hz / low_hz / round(high_hz / low_hz) - 1) < _SAME_LINE
    deep = score.suspect.depth >= max(SOUND_DEPTH, _SECOND_SHARE * lead.suspect.depth)
    return score.bearing != lead.bearing and deep and not related and score.log_odds >= _UNLIKELY_LOG_ODDS
