"""Turns tracks into findings. Each function returns the findings that it raised, changed or ended."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from motorwatch_core.data.quantities import ELECTRICAL
from motorwatch_core.faults import FAULTS, SEVERITY_RANK
from motorwatch_core.finding import Evidence, Finding
from motorwatch_core.plant.points import spoken
from motorwatch_models.findings import tracks
from motorwatch_models.findings.places import Case, cases, component_of, point_of
from motorwatch_models.findings.symptom import Observation
from motorwatch_models.prognosis.trend import trend_of
from motorwatch_models.state.clock import is_set
from motorwatch_models.state.saved import Memory, Station, Track

_REFRESH_S = 600  # An unchanged finding's evidence is sent again this often.
_NEW_LEAD = 1.2  # Another sensor must show a fault this many times as strongly before it is named instead.


def weigh(memory: Memory, observation: Observation, station: Station) -> list[Finding]:
    gone = tracks.weigh(memory.tracks, observation, station)
    return [] if gone is None else _findings(memory, observation.time, gone)


def redate(memory: Memory, station: Station, now: float) -> list[Finding]:
    """Follow a jump of a node's clock.

    An episode's times never go back, so a misdated finding goes on as a new episode. That one comes first,
    which keeps their shared alert open.
    """
    own = [track for track in memory.tracks if (track.point, track.node) == (station.point, station.node)]
    for track in own:
        tracks.redate(track, now)
    misdated = [
        finding
        for finding in memory.open
        if is_set(now) and any(track.episode == finding.episode for track in own)
        if finding.seen_at > now + _REFRESH_S or not is_set(finding.started_at)
    ]
    if not misdated:
        return []
    memory.open = [finding for finding in memory.open if finding not in misdated]
    return _findings(memory, now) + [replace(old, ended_at=old.seen_at) for old in misdated]


def confirm_bursts(memory: Memory) -> list[Finding]:
    """Take what the last bursts showed as proven, since no more will come."""
    for track in memory.tracks:
        if track.from_bursts and not track.quiet:
            track.severity = track.severity or track.symptom.severity
    return _findings(memory, memory.time)


def forget(memory: Memory, time: float, chosen: Callable[[Track], bool]) -> list[Finding]:
    """Drop the tracks that nothing is left to confirm or end."""
    memory.tracks = [track for track in memory.tracks if not chosen(track)]
    return _findings(memory, time)


def suspects(memory: Memory) -> bool:
    """Say whether a finding is open on the motor itself, and not only on a sensor."""
    return any(finding.fault != "sensor_fault" for finding in memory.open)


def _findings(memory: Memory, time: float, gone: Sequence[Track] = ()) -> list[Finding]:
    before, found = memory.open, cases(memory.tracks)
    olds: dict[Case, Finding] = {}
    for at_its_place in (True, False):  # If a finding falls in two, it stays with the part that it names.
        for case in found:
            if case not in olds and (old := _earlier(case, before, at_its_place)):
                olds[case], before = old, [finding for finding in before if finding is not old]
    memory.open = [_finding(memory, case, olds.get(case), time) for case in found]
    changed = [new for case, new in zip(found, memory.open, strict=True) if new is not olds.get(case)]
    for case, finding in reversed(list(zip(found, memory.open, strict=True))):
        for track in (*case.own, *case.explained):
            track.episode = finding.episode
    for old in before:
        seen_at = max(time, old.seen_at)
        shown = (t.shown_until for t in gone if t.episode == old.episode and t.symptom.fault == old.fault)
        changed.append(
            replace(old, seen_at=seen_at, ended_at=max(max(shown, default=seen_at), old.started_at))
        )
    return changed


def _earlier(case: Case, findings: list[Finding], at_its_place: bool) -> Finding | None:
    """Return the finding that a case goes on with, which may have had a more general name."""
    supported = {track.episode for track in (*case.own, *case.explained)}
    for fault in (case.fault, *FAULTS[case.fault].explains):
        for finding in findings:
            placed = not at_its_place or case.place in (None, finding.point)
            if finding.fault == fault and finding.episode in supported and placed:
                return finding
    return None


def _finding(memory: Memory, case: Case, old: Finding | None, time: float) -> Finding:
    every = [*case.own, *case.explained]
    severities = [track.severity for track in every if track.severity] + ([old.severity] if old else [])
    severity = max(severities, key=SEVERITY_RANK.__getitem__)
    lead = _lead(case, old)
    now = case.fault, severity, point_of(lead), _axis(lead), component_of(case, lead)
    unchanged = old and now == (old.fault, old.severity, old.point, old.axis, old.component)
    if old and unchanged and max(track.last_seen for track in case.own) < old.seen_at + _REFRESH_S:
        return old
    if old:
        episode, started_at, raised_at, seen_at = (
            old.episode,
            old.started_at,
            old.raised_at,
            max(time, old.seen_at),
        )
    else:
        memory.episodes += 1
        started_at, raised_at, seen_at = min(track.started_at for track in every), time, time
        episode = f"{started_at:.3f}-{memory.episodes}"
    confidence, evidence = round(float(lead.symptom.confidence), 3), _evidence(case, lead)
    return Finding(
        episode, case.fault, severity, confidence, evidence, started_at, raised_at, seen_at, None, *now[2:]
    )


def _lead(case: Case, old: Finding | None) -> Track:
    """Return the track whose evidence is shown: the one that shows the fault most strongly now."""

    def strength(track: Track) -> tuple[bool, bool, bool, float, float]:
        named = old is not None and (old.point, old.axis) == (point_of(track), _axis(track))
        size = track.symptom.size * (_NEW_LEAD if named else 1)
        critical = track.symptom.severity == "critical"
        return point_of(track) == case.place, not track.quiet, critical, size, -track.started_at

    return max(case.own, key=strength)


def _axis(track: Track) -> str | None:
    return track.symptom.axis or track.axis or None


def _evidence(case: Case, lead: Track) -> Evidence:
    own = lead.symptom.evidence
    others = list(
        {
            track.symptom.fault: track.symptom.evidence
            for track in sorted(case.explained, key=lambda t: t.symptom.size)
        }.values()
    )
    places = dict.fromkeys(map(_where, (lead, *case.own)))
    first, *rest = places
    sentences = [own.summary, *(other.summary for other in others)]
    if rest or _axis(lead):
        sentences.append(
            f"It shows {'most ' * bool(rest)}{first}{', and also ' * bool(rest)}{', '.join(rest)}."
        )
    figures = {figure.name: figure for part in (own, *others, own) for figure in part.figures}
    return replace(
        own,
        summary=" ".join(sentences),
        figures=tuple(figures.values()),
        trend=trend_of(lead.history, lead.symptom.next_limit),
    )


def _where(track: Track) -> str:
    symptom = track.symptom
    kind = "phase" if symptom.evidence.channel in ELECTRICAL or symptom.component == "winding" else "axis"
    return f"on {kind} {_axis(track)} " * bool(_axis(track)) + f"at the {spoken(point_of(track))}"
