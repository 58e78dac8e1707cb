"""Follows each symptom from one observation to the next, until it has persisted or has gone."""

from motorwatch_models.findings.symptom import Observation, Symptom
from motorwatch_models.prognosis import trend
from motorwatch_models.state.clock import is_set, redated
from motorwatch_models.state.saved import Station, Track

_STUCK_COUNT = 600  # So many readings under one time stamp stand for any wait: the clock has stopped.


def weigh(tracks: list[Track], observation: Observation, station: Station) -> list[Track] | None:
    """Update the tracks, and return those that have ended. None means that the observation touched none."""
    key = station.point, station.node, observation.source, observation.axis
    own = {t.symptom.subject: t for t in tracks if (t.point, t.node, t.source, t.axis) == key}
    if not own and not observation.symptoms:
        return None
    seen = {
        symptom.subject: symptom
        for symptom in observation.symptoms
        if symptom.severity or (symptom.subject in own and own[symptom.subject].severity)
    }
    gone = [
        track
        for subject, track in own.items()
        if subject not in seen and _could_see(observation, track) and _miss(track, observation)
    ]
    tracks[:] = [track for track in tracks if track not in gone]
    for subject, symptom in seen.items():
        if subject not in own:
            time = observation.time
            start, until = symptom.span or (time, time)
            own[subject] = Track(
                *key, symptom, start, time, time, until, observation.persistence.raise_s == 0
            )
            tracks.append(own[subject])
        _see(own[subject], symptom, observation)
    return gone


def redate(track: Track, now: float) -> None:
    """After its node's clock has jumped, no time of a track may stay one that `now` shows to be wrong."""
    track.started_at, track.first_seen, track.last_seen, track.shown_until = (
        redated(time, now)
        for time in (track.started_at, track.first_seen, track.last_seen, track.shown_until)
    )
    if is_set(now):
        trend.forget_impossible(track.history, now)


def _could_see(observation: Observation, track: Track) -> bool:
    visible = (
        track.symptom.shown_by in observation.channels and track.symptom.fault not in observation.blind_to
    )
    return visible and observation.time >= track.last_seen


def _see(track: Track, symptom: Symptom, observation: Observation) -> None:
    rule, stuck = observation.persistence, _clock_stuck(track, observation, turned=track.quiet > 0)
    track.quiet = 0
    track.last_seen = max(track.last_seen, observation.time)
    if symptom.severity is None:
        return
    track.symptom = symptom
    track.shown_until = max(track.shown_until, symptom.span[1] if symptom.span else observation.time)
    track.support += observation.count
    track.critical_support = (
        track.critical_support + observation.count if symptom.severity == "critical" else 0
    )
    if symptom.evidence.figures:
        trend.add(track.history, observation.time, symptom.evidence.figures[0])
    if track.support >= rule.raise_count and (stuck or track.last_seen - track.first_seen >= rule.raise_s):
        critical = track.critical_support >= rule.raise_count
        track.severity = "critical" if critical else track.severity or "warning"


def _miss(track: Track, observation: Observation) -> bool:
    """Say whether the fault has now gone."""
    rule, stuck = observation.persistence, _clock_stuck(track, observation, turned=track.quiet == 0)
    undone = rule.miss_weight * observation.count
    track.quiet += observation.count
    track.critical_support = max(0, min(track.critical_support, rule.raise_count) - undone)
    if track.severity is None:
        track.support = min(track.support, rule.raise_count) - undone
        return track.support <= 0
    return track.quiet >= rule.clear_count and (stuck or observation.time - track.last_seen >= rule.clear_s)


def _clock_stuck(track: Track, observation: Observation, turned: bool) -> bool:
    track.stuck = track.stuck + observation.count if observation.time == track.time and not turned else 0
    track.time = observation.time
    return track.stuck >= _STUCK_COUNT
