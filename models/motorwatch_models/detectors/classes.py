"""Judges by a model with the user's own classes, beside the shipped networks and the rules."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.data.quantities import unit_of
from motorwatch_core.data.times import SAME_MOMENT_S
from motorwatch_core.faults import FAULTS, Fault
from motorwatch_core.finding import Evidence, Figure
from motorwatch_models.detectors.captures import BURST_S, BURSTS, Outcome
from motorwatch_models.findings.symptom import Observation, Persistence, Symptom, rounded
from motorwatch_models.networks import Network, Networks
from motorwatch_models.signal import Array
from motorwatch_models.signal.presets import Held, ReadingRows, SignalWindows

WAVEFORM_SOURCE, READING_SOURCE = "waveform classes", "reading classes"
_HEALTHY = re.compile(r"healthy?|normal|ok|good|none|false|no|0|0_0|baseline|no_(fault|failure|defect)")
_SURE = 0.7  # The chance of not being healthy that raises a finding. One ends once a healthy class leads.
_MAX_WINDOWS = 64  # Of one waveform, spread evenly. More would hardly move their mean.
_STEP_ROWS, _STEP_S = 8, 75  # Readings are judged by their mean chances, over this many or this long.
_ROWS = Persistence(raise_count=4, raise_s=60, clear_count=12, clear_s=300)
_AT_ONCE = Persistence(raise_count=0, raise_s=0, clear_count=0, clear_s=0)

Judged = tuple[Outcome, list[Observation]]


def means_healthy(label: str) -> bool:
    return bool(_HEALTHY.fullmatch(_key(label)))


def fault_of(label: str) -> Fault:
    """What a class that is not healthy raises."""
    return next((fault for fault in FAULTS if fault == _key(label) != "node_offline"), "anomaly")


def _key(label: str) -> str:
    return re.sub(r"\W+", "_", label.lower()).strip("_")


class ClassJudge(msgspec.Struct):
    """Data that does not fit the model gets no observation here, and is left to the other judges."""

    waiting: dict[str, Waveform] = {}  # For the model's other channels.
    held: Held = msgspec.field(default_factory=Held)
    channels: tuple[str, ...] = ()  # Of `rows`.
    rows: list[list[float]] = []
    times: list[float] = []  # Of the rows that are not yet judged.
    spoken: dict[str, str] = {}  # By source, the channel that its observations name.

    def beside(self, judged: Iterator[Judged], waveform: Waveform, network: Network) -> Iterator[Judged]:
        """What the other judges made of a waveform, then the model's word if shaft and sensor are fit."""
        return iter(self._joined(list(judged), waveform, network))

    def _joined(self, others: list[Judged], waveform: Waveform, network: Network) -> list[Judged]:
        settings = network.card.conditioning
        assert isinstance(settings, SignalWindows)
        unfit = any(outcome.state in ("stopped", "sensor_fault") for outcome, _ in others)
        if unfit or waveform.channel not in settings.channels:
            return others
        if not (reason := settings.misfit(waveform)):
            if observation := self._waveform(waveform, network, settings):
                outcome = Outcome("judged", others[-1][0].reason, observation.symptoms, observation.count)
                return [*others, (outcome, [observation])]
            if WAVEFORM_SOURCE in self.spoken:  # The other channels have come before, and are on their way.
                return others
            reason = f"the model takes {' and '.join(settings.channels)} together"
        note = f"{network.version} was not used: {reason}."
        return [
            (replace(one, reason=f"{one.reason} {note}".strip()), observations)
            for one, observations in others
        ]

    def _waveform(self, waveform: Waveform, network: Network, settings: SignalWindows) -> Observation | None:
        self.waiting = {
            other.channel: other
            for other in (*self.waiting.values(), waveform)
            if abs(other.time - waveform.time) <= SAME_MOMENT_S and not settings.misfit(other)
        }
        if len(self.waiting) < len(settings.channels):
            return None
        rows = settings.rows([self.waiting.pop(channel) for channel in settings.channels])
        windows = _windows(rows, settings.length)
        count = min(_MAX_WINDOWS, -(-rows.shape[1] // settings.length))
        spread = np.linspace(0, len(windows) - 1, count).astype(int)
        bursts = max(1, int(rows.shape[1] / settings.rate_hz / BURST_S))
        symptoms = _symptoms(network, settings.inputs(windows[spread]), settings.channels[0])
        self.spoken[WAVEFORM_SOURCE] = settings.channels[0]
        return Observation(WAVEFORM_SOURCE, settings.channels, waveform.time, bursts, BURSTS, symptoms)

    def reading(self, reading: Reading, network: Network) -> bool:
        """Queue a reading, and say whether the queue is now due to be judged."""
        settings = network.card.conditioning
        assert isinstance(settings, ReadingRows)
        if self.channels != settings.channels:
            self.channels, self.rows, self.times = settings.channels, [], []
        if row := self.held.row(reading, settings.channels):
            self.rows.append(row)
            self.times.append(reading.time)
        return len(self.times) >= _STEP_ROWS or any(
            abs(reading.time - at) >= _STEP_S for at in self.times[:1]
        )

    def readings(self, network: Network, running: bool, failed: Collection[str]) -> list[Observation]:
        """Judge the queue, unless the motor is at rest or starting, or a sensor of the model's has failed."""
        settings = network.card.conditioning
        assert isinstance(settings, ReadingRows)
        rows, times, self.rows, self.times = self.rows, self.times, [], []
        if not running or self.channels != settings.channels or any(name in failed for name in self.channels):
            return []
        self.rows = rows[max(0, len(rows) - settings.length + 1) :]
        if not times or len(rows) < settings.length:
            return []
        inputs = settings.inputs(_windows(np.array(rows).T, settings.length)[-len(times) :])
        # The channels that are furthest from the mean of what the model learned from.
        far = np.argsort(-np.abs(inputs.mean(axis=(0, 2))))[:3]
        levels = np.mean(rows[-len(times) :], axis=0)
        figures = [
            Figure(
                self.channels[at],
                rounded(levels[at]),
                unit_of(self.channels[at]),
                baseline=rounded(settings.mean[at]),
            )
            for at in far
        ]
        symptoms = _symptoms(network, inputs, self.channels[0], *figures)
        self.spoken[READING_SOURCE] = self.channels[0]
        return [Observation(READING_SOURCE, self.channels, times[-1], len(times), _ROWS, symptoms)]

    def retractions(self, time: float, networks: Networks) -> list[Observation]:
        """What a model found ends when no model is left that could see it go."""
        observations = []
        for source, channel in list(self.spoken.items()):
            network = networks.waveform_classes if source == WAVEFORM_SOURCE else networks.reading_classes
            settings = network and network.card.conditioning
            if not isinstance(settings, SignalWindows | ReadingRows) or channel not in settings.channels:
                observations.append(Observation(source, [self.spoken.pop(source)], time, 1, _AT_ONCE, []))
        return observations


def _windows(rows: Array, length: int) -> Array:
    return sliding_window_view(rows, length, axis=1).swapaxes(0, 1)


def _symptoms(network: Network, inputs: Array, channel: str, *figures: Figure) -> list[Symptom]:
    card = network.card
    each = network.chances(inputs)
    chances = each.mean(axis=0)
    best = int(chances.argmax())
    label = card.labels[best]
    if label in card.healthy or not np.isfinite(chances).all():
        return []
    unwell = sum(
        chance for name, chance in zip(card.labels, chances, strict=True) if name not in card.healthy
    )
    agreeing = int((each.argmax(axis=1) == best).sum())
    summary = f"The model puts {agreeing} of {len(each)} windows in the class '{label}'."
    chance = Figure(f"chance of {label}", rounded(100 * chances[best]), "%")
    evidence = Evidence(summary, (chance, *figures), channel, model=network.version)
    return [Symptom(fault_of(label), "warning" if unwell >= _SURE else None, float(chances[best]), evidence)]
