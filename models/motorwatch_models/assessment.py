"""Judges one file's measurements with a fresh monitor, as if they had come from a node."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import msgspec
from tqdm import tqdm

from motorwatch_core.data.measurement import Measurement, Reading, Waveform
from motorwatch_core.errors import InputError
from motorwatch_core.faults import FAULTS
from motorwatch_core.finding import Finding
from motorwatch_core.plant.motor import Motor, Nameplate
from motorwatch_models.detectors.captures import Outcome, cut
from motorwatch_models.detectors.classes import READING_SOURCE, WAVEFORM_SOURCE
from motorwatch_models.findings.symptom import Observation
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks
from motorwatch_models.signal.velocity import si_factor

CLASS_SOURCES = WAVEFORM_SOURCE, READING_SOURCE  # Of observations by a model with the user's own classes.
_READINGS_AT_ONCE = 2_000  # Between updates of the progress bar;
_SECONDS_AT_ONCE, _LEAST_SAMPLES_AT_ONCE = 60, 10_000  # and the same for a waveform.


@dataclass(frozen=True)
class Assessment:
    verdict: Literal["healthy", "fault", "stopped", "cannot_assess"]
    reason: str  # Why it could not be assessed, or what was left out.
    findings: list[Finding]  # Most specific first.
    outcomes: list[Outcome]  # Of a recording; empty for a table of readings.
    observations: list[Observation]


def assess(
    measurements: Sequence[Measurement],
    nameplate: Nameplate,
    networks: Networks,
    baseline_rows: int | None = None,
) -> Assessment:
    """A table's readings, or a waveform after those of other channels that go with it.

    With `baseline_rows`, a table's first rows make the whole baseline, and the rest is judged.
    """
    monitor = Monitor(Motor(id="file", **dict(nameplate)), networks)
    episodes: dict[str, Finding] = {}
    outcomes: list[Outcome] = []
    observations: list[Observation] = []

    def run(part: Sequence[Measurement]) -> None:
        chunks, count = _chunks(part)
        for chunk in tqdm(chunks, "judging", count, disable=None, leave=False, delay=1):
            episodes.update((finding.episode, finding) for finding in monitor.observe(chunk))
            outcomes.extend(monitor.outcomes)
            observations.extend(monitor.observations)
        monitor.observations = []
        episodes.update((finding.episode, finding) for finding in monitor.conclude())
        observations.extend(monitor.observations)

    last = measurements[-1]
    if baseline_rows and isinstance(last, Reading):
        if baseline_rows >= len(measurements):
            raise InputError(
                f"--baseline-rows {baseline_rows} leaves none of the {len(measurements)} rows to judge"
            )
        monitor.trusted = True
        run(measurements[:baseline_rows])
        monitor.keep_baselines()
        measurements = measurements[baseline_rows:]
    run(measurements)
    order = list(FAULTS)
    findings = sorted(episodes.values(), key=lambda finding: (order.index(finding.fault), finding.started_at))
    unsure = Assessment("cannot_assess", "", findings, outcomes, observations)
    if any(finding.fault != "sensor_fault" for finding in findings):
        return replace(unsure, verdict="fault")
    if findings:
        return replace(unsure, reason=findings[0].evidence.summary)
    return _of_recording(unsure, last) if isinstance(last, Waveform) else _of_table(unsure)


def _of_recording(unsure: Assessment, waveform: Waveform) -> Assessment:
    no_level = waveform.channel == "vibration" and not si_factor(waveform)
    left_out = (
        "With no known unit the level was not judged, nor unbalance or misalignment: give --unit." * no_level
    )
    # Until all of a model's channels have come, an outcome says that the model was not used.
    classed = any(verdict.source in CLASS_SOURCES for verdict in unsure.observations)
    for outcome in reversed(unsure.outcomes) if classed else unsure.outcomes:
        if outcome.state == "judged":
            return replace(unsure, verdict="healthy", reason=outcome.reason or left_out)
    turning = next((outcome for outcome in unsure.outcomes if outcome.state != "stopped"), None)
    if turning:
        return replace(unsure, reason=turning.reason)
    return replace(unsure, verdict="stopped", reason=unsure.outcomes[0].reason)


def _of_table(unsure: Assessment) -> Assessment:
    if not any(verdict.source == "limits" for verdict in unsure.observations):
        return replace(unsure, verdict="stopped", reason="The readings are those of a motor at rest.")
    if any(verdict.source == "baseline" and verdict.channels for verdict in unsure.observations):
        return replace(unsure, verdict="healthy")
    classed = [verdict for verdict in unsure.observations if verdict.source == READING_SOURCE]
    if classed and not any(verdict.symptoms for verdict in classed):
        return replace(unsure, verdict="healthy", reason="By your own model; too short for a baseline.")
    reason = (
        "No limit was passed for long, but there are too few steady readings to learn a baseline and compare."
    )
    return replace(unsure, reason=reason)


def _chunks(measurements: Sequence[Measurement]) -> tuple[Iterable[Sequence[Measurement]], int]:
    """Each is made when its turn comes, so that a long recording is not held twice; and how many they are."""
    if isinstance(measurements[0], Reading):
        starts = range(0, len(measurements), _READINGS_AT_ONCE)
        return (measurements[at : at + _READINGS_AT_ONCE] for at in starts), len(starts)
    start = measurements[-1].time
    channels = [msgspec.structs.replace(one, time=start) for one in measurements if isinstance(one, Waveform)]
    pieces = [(waveform, *span) for waveform in channels for span in _spans(waveform)]
    pieces.sort(key=lambda piece: piece[1] / piece[0].rate_hz)
    return ([cut(*piece)] for piece in pieces), len(pieces)


def _spans(waveform: Waveform) -> Iterable[tuple[int, int]]:
    size = len(waveform.counts())
    count = max(1, min(int(waveform.duration_s / _SECONDS_AT_ONCE), size // _LEAST_SAMPLES_AT_ONCE))
    return pairwise(size * part // count for part in range(count + 1))
