"""Turns observations into findings: persistence, hysteresis, and one finding for one fault."""

from dataclasses import replace

import msgspec

from motorwatch_core.faults import FAULTS, SEVERITY_RANK, Fault, Severity
from motorwatch_core.finding import Finding
from motorwatch_models.findings.symptom import Observation, Symptom
from motorwatch_models.prognosis.trend import History
from motorwatch_models.state.clock import is_set, redated

_REFRESH_S = 600  # How often an unchanged finding's evidence is sent again.
_STUCK_COUNT = 600  # So many readings under one time stamp stand for any wait: the clock has stopped.


class Track(msgspec.Struct):
    """One fault as one source sees it."""

    symptom: Symptom
    started_at: float
    first_seen: float
    last_seen: float
    shown_until: float
    from_bursts: bool
    support: int = 0
    critical_support: int = 0
    quiet: int = 0
    severity: Severity | None = None  # Set once the fault has persisted.
    time: float = 0.0  # Of the last observation,
    stuck: int = 0  # and the readings that have had that very time since the fault last came or went.
    history: History = msgspec.field(default_factory=History)

    def see(self, symptom: Symptom, observation: Observation) -> None:
        rule, stuck = observation.persistence, self._clock_stuck(observation, turned=self.quiet > 0)
        self.quiet = 0
        self.last_seen = max(self.last_seen, observation.time)
        if symptom.severity is None:
            return
        self.symptom = symptom
        self.shown_until = max(self.shown_until, symptom.span[1] if symptom.span else observation.time)
        self.support += observation.count
        self.critical_support = (
            self.critical_support + observation.count if symptom.severity == "critical" else 0
        )
        if symptom.evidence.figures:
            self.history.add(observation.time, symptom.evidence.figures[0])
        if self.support >= rule.raise_count and (stuck or self.last_seen - self.first_seen >= rule.raise_s):
            self.severity = (
                "critical" if self.critical_support >= rule.raise_count else self.severity or "warning"
            )

    def miss(self, observation: Observation) -> bool:
        """Whether the fault has now gone."""
        rule, stuck = observation.persistence, self._clock_stuck(observation, turned=self.quiet == 0)
        self.quiet += observation.count
        self.critical_support = 0
        if self.severity is None:
            self.support = min(self.support, rule.raise_count) - observation.count
            return self.support <= 0
        return self.quiet >= rule.clear_count and (stuck or observation.time - self.last_seen >= rule.clear_s)

    def redate(self, now: float) -> None:
        self.started_at, self.first_seen, self.last_seen, self.shown_until = (
            redated(time, now)
            for time in (self.started_at, self.first_seen, self.last_seen, self.shown_until)
        )
        if is_set(now):
            self.history.forget_impossible(now)

    def _clock_stuck(self, observation: Observation, turned: bool) -> bool:
        self.stuck = self.stuck + observation.count if observation.time == self.time and not turned else 0
        self.time = observation.time
        return self.stuck >= _STUCK_COUNT


class Tracker(msgspec.Struct):
    tracks: dict[str, dict[Fault, Track]] = {}  # By "end/node/source".
    open: dict[Fault, Finding] = {}
    episodes: int = 0

    def weigh(self, observation: Observation, end: str, node: str) -> list[Finding]:
        """The findings that this observation raises, changes or ends."""
        source = f"{end}/{node}/{observation.source}"
        if source not in self.tracks and not observation.symptoms:
            return []
        tracks = self.tracks.setdefault(source, {})
        seen = {
            symptom.fault: replace(symptom, evidence=replace(symptom.evidence, end=end))
            for symptom in observation.symptoms
            if symptom.severity or (symptom.fault in tracks and tracks[symptom.fault].severity)
        }
        gone = {}
        for fault, track in list(tracks.items()):
            visible = (
                track.symptom.evidence.channel in observation.channels and fault not in observation.blind_to
            )
            if (
                fault not in seen
                and visible
                and observation.time >= track.last_seen
                and track.miss(observation)
            ):
                gone[fault] = tracks.pop(fault).shown_until
        for fault, symptom in seen.items():
            start, until = symptom.span or (observation.time, observation.time)
            new = Track(
                symptom,
                start,
                observation.time,
                observation.time,
                until,
                observation.persistence.raise_s == 0,
            )
            tracks.setdefault(fault, new).see(symptom, observation)
        if not tracks:
            del self.tracks[source]
        return self._findings(observation.time, gone)

    def redate(self, end: str, node: str, now: float) -> list[Finding]:
        """After a node's clock has jumped: no time of its tracks may stay one that `now` shows to be wrong.

        An episode's times never go back, so a misdated finding goes on as a new episode. That one comes
        first, which keeps their shared alert open.
        """
        faults: set[Fault] = set()
        for source in self._sources(end, node):
            for fault, track in self.tracks[source].items():
                track.redate(now)
                faults.add(fault)
        misdated = [
            self.open.pop(fault)
            for fault, finding in list(self.open.items())
            if fault in faults and is_set(now)
            if finding.seen_at > now + _REFRESH_S or not is_set(finding.started_at)
        ]
        if not misdated:
            return []
        return self._findings(now, {}) + [replace(old, ended_at=old.seen_at) for old in misdated]

    def hand_over(self, end: str, node: str, successor: str) -> None:
        """What a node saw is now for the one that replaced it to confirm or end."""
        for source in self._sources(end, node):
            heir = self.tracks.setdefault(f"{end}/{successor}/{source.removeprefix(f'{end}/{node}/')}", {})
            heir.update(self.tracks.pop(source))

    def suspects(self) -> bool:
        """Whether a finding is open on the motor itself, and not only on a sensor."""
        return len(self.open) > ("sensor_fault" in self.open)

    def confirm_bursts(self, time: float) -> list[Finding]:
        """Take what the last bursts showed as proven, since no more will come."""
        for tracks in self.tracks.values():
            for track in tracks.values():
                if track.from_bursts and not track.quiet:
                    track.severity = track.severity or track.symptom.severity
        return self._findings(time, {})

    def forget(self, time: float) -> list[Finding]:
        self.tracks.clear()
        return self._findings(time, {})

    def _sources(self, end: str, node: str) -> list[str]:
        return [source for source in self.tracks if source.startswith(f"{end}/{node}/")]

    def _findings(self, time: float, gone: dict[Fault, float]) -> list[Finding]:
        proven: dict[Fault, list[Track]] = {}
        for tracks in self.tracks.values():
            for fault, track in tracks.items():
                if track.severity:
                    proven.setdefault(fault, []).append(track)
        explained = {general for fault in proven for general in FAULTS[fault].explains}
        before, self.open = self.open, {}
        changed = []
        for fault in FAULTS:
            if fault not in proven or fault in explained:
                continue
            family = (fault, *FAULTS[fault].explains)
            old = next((before.pop(kind) for kind in family if kind in before), None)
            new = self._finding(
                fault, [track for kind in family for track in proven.get(kind, [])], old, time
            )
            self.open[fault] = new
            if new is not old:
                changed.append(new)
        for fault, old in before.items():
            seen_at = max(time, old.seen_at)
            changed.append(
                replace(old, seen_at=seen_at, ended_at=max(gone.get(fault, seen_at), old.started_at))
            )
        return changed

    def _finding(self, fault: Fault, tracks: list[Track], old: Finding | None, time: float) -> Finding:
        """`tracks` are the fault's own, then those that it explains."""
        severities = [track.severity for track in tracks if track.severity] + ([old.severity] if old else [])
        severity = max(severities, key=SEVERITY_RANK.__getitem__)
        own = [track for track in tracks if track.symptom.fault == fault]
        lead = min(own, key=lambda track: (track.quiet > 0, track.started_at))
        seen_at = max(track.last_seen for track in own)
        if old and (old.fault, old.severity) == (fault, severity) and seen_at < old.seen_at + _REFRESH_S:
            return old
        evidence = lead.symptom.evidence
        others = {
            track.symptom.fault: track.symptom.evidence for track in tracks if track not in own
        }.values()
        evidence = replace(
            evidence,
            summary=" ".join([evidence.summary, *(other.summary for other in others)]),
            figures=tuple(
                {f.name: f for part in (evidence, *others, evidence) for f in part.figures}.values()
            ),
            trend=lead.history.trend(lead.symptom.next_limit),
        )
        confidence = round(float(lead.symptom.confidence), 3)
        if old:
            seen_at = max(time, old.seen_at)
            return replace(
                old, fault=fault, severity=severity, confidence=confidence, evidence=evidence, seen_at=seen_at
            )
        self.episodes += 1
        started_at = min(track.started_at for track in tracks)
        return Finding(
            f"{started_at:.3f}-{self.episodes}", fault, severity, confidence, evidence, started_at, time, time
        )
