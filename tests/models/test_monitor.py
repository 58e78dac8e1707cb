from dataclasses import replace
from itertools import groupby, pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from tests.models.motors import HOUR, RUNNING, START, STOPPED, FedMonitor, Logger, failing, faults, monitor

from motorwatch_core.data.columns import Readings, in_columns
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.data.quantities import NODE_CHANNELS, WAVEFORM_CHANNELS
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.finding import Condition, Finding
from motorwatch_models.networks import Networks
from motorwatch_models.rounds import observe_together
from motorwatch_models.state.memory import recall, save

SEEDED = settings(derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def history():
    motor = failing("unbalance")
    measurements = motor.advance(START + 3 * HOUR)
    return motor.motor, measurements, FedMonitor(motor.motor, Networks.shipped()).feed(measurements)


@settings(SEEDED, max_examples=4)
@given(cuts=st.lists(st.integers(0, 1100), min_size=3, max_size=8))
def test_neither_batching_nor_restarts_change_the_findings(history, cuts):
    motor, measurements, expected = history
    findings, memory = [], None
    for start, stop in pairwise([0, *sorted(cuts), len(measurements)]):
        watched = FedMonitor(motor, Networks.shipped(), memory)
        findings += watched.feed(measurements[start:stop])
        memory = watched.checkpoint()
    assert expected
    assert findings == expected


def test_a_memory_from_a_newer_release_is_refused():
    with pytest.raises(MotorwatchError, match="newer"):
        FedMonitor(monitor().motor, Networks.shipped(), msgspec.msgpack.encode({"format": 99}))


def test_relearning_ends_the_findings_and_takes_the_new_level_as_normal():
    watched, log = monitor(), Logger()
    assert faults(watched.feed(log(200) + log(100, vibration=2.6))) == ["anomaly"]
    (ended,) = watched.edit(baseline_generation=1)
    assert (ended.ended_at is not None, watched.condition.state) == (True, "learning")
    assert watched.feed(log(300, vibration=2.6)) == []


def test_the_condition_changes_only_when_the_motor_does():
    watched, log = monitor(), Logger(1)
    watched.feed(log(2000))
    before = watched.condition
    watched.feed(log(100))
    assert watched.condition == before
    watched.feed(log(1, **STOPPED))
    assert watched.condition.state == "stopped"


def test_every_reading_of_a_calm_motor_is_shown_to_the_network():
    watched, log = monitor(), Logger(1)
    watched.feed(log(400))
    watched.feed(log(1000))
    counts = [
        verdict.count
        for verdict in watched.result.observations
        if verdict.source == "baseline" and verdict.channels
    ]
    assert sum(counts) == pytest.approx(1000, abs=max(counts))
    assert 8 < max(counts) <= Networks.shipped().readings.card.conditioning.length


@pytest.mark.parametrize("calm", range(400, 424, 5))
def test_a_calm_motor_is_judged_within_eight_readings_of_a_change(calm):
    watched, log = monitor(rated_power_kw=22), Logger(1)
    watched.feed(log(calm) + log(14, vibration=6))
    assert any(verdict.symptoms for verdict in watched.result.observations if verdict.source == "limits")


class Biased:
    """Another network for the same job."""

    def __init__(self, bias):
        self.shipped, self.bias = Networks.shipped().readings, bias
        self.card, self.version = self.shipped.card, "biased"

    def logits(self, inputs):
        return self.shipped.logits(inputs) + np.array([0, self.bias()])


def kept(watched):
    """Return its memory, less what goes by the ends of deliveries, which are the batches' own."""
    memory = recall(watched.motor, watched.checkpoint())
    for station in memory.stations:
        station.interval_s, station.turns, station.readings.turned_at = 0.0, 0, 0.0
    return save(memory)


def biased(bias):
    return replace(Networks.shipped(), readings=Biased(bias))


@pytest.fixture(scope="module")
def plant():
    """For each motor: its networks, what its nodes sent, and what it gives when it is judged alone."""
    motors = []
    for number in range(5):
        log = Logger((1, 10)[number % 2], RUNNING | {"flow": 120} if number > 2 else RUNNING)
        readings = log(280 + number) + log(150, vibration=2.4) + log(10, **STOPPED) + log(60, current=None)
        if number == 1:
            readings = readings[:250] + readings[300:350] + readings[250:300] + readings[350:]
        sent = [("drive_end", reading) for reading in readings]
        if number == 2:
            others = Logger(1, {"vibration": 1}, node="other")(len(readings))
            sent = [
                one
                for pair in zip(sent, others, strict=True)
                for one in (pair[0], ("non_drive_end", pair[1]))
            ]
        alone = FedMonitor(monitor().motor, biased(lambda: 3) if number == 4 else Networks.shipped())
        findings = [finding for end, reading in sent for finding in alone.feed([reading], end)]
        assert findings
        motors.append((alone, sent, findings))
    return motors


@settings(SEEDED, max_examples=5, phases=[Phase.generate])
@given(seed=st.integers(0), most=st.sampled_from([3, 30, 400]), restarts=st.sampled_from([0, 0.3]))
def test_results_do_not_depend_on_how_several_motors_fall_into_batches(plant, seed, most, restarts):
    rng = np.random.default_rng(seed)
    monitors = [FedMonitor(alone.motor, alone.networks) for alone, _, _ in plant]
    left, found = [sent for _, sent, _ in plant], [[] for _ in plant]
    while any(left):
        jobs, owners = [], []
        for number in rng.integers(len(plant), size=rng.integers(1, 12)):
            part, left[number] = left[number][: (size := rng.integers(most))], left[number][size:]
            for end, run in groupby(part, key=lambda one: one[0]):
                jobs.append(
                    (monitors[number], in_columns(msgspec.structs.replace(one, point=end) for _, one in run))
                )
                owners.append(number)
        for number, result in zip(owners, observe_together(jobs), strict=True):
            found[number] += result.changed
        for number, old in enumerate(monitors):
            restarted = FedMonitor(old.motor, old.networks, old.checkpoint())
            assert old.condition == restarted.condition
            monitors[number] = restarted if rng.random() < restarts else old
    assert found == [findings for _, _, findings in plant]
    for one, (alone, _, _) in zip(monitors, plant, strict=True):
        assert kept(one) == kept(alone)


def test_a_monitor_that_fails_harms_no_other():
    log = Logger()
    readings = log(200) + log(100, vibration=2.6)
    broken = FedMonitor(monitor().motor, biased(lambda: 1 / 0))
    misshapen = Readings.unnumbered("m", "", ["speed", "current"], np.arange(20), np.ones((1, 3)))
    jobs = [(broken, in_columns(readings)), (monitor(), [misshapen]), (broken, [])]
    results = observe_together(jobs + [(monitor(), in_columns(readings)) for _ in range(140)])
    assert isinstance(results[0], ZeroDivisionError)
    assert isinstance(results[1], Exception)
    assert [result.changed for result in results[2:]] == [[], *[monitor().feed(readings)] * 140]
    assert faults(results[-1].changed) == ["anomaly"]


numbers = st.floats(-1e15, 1e15) | st.sampled_from([0.0, 1.0, 1470.0])
readings = st.builds(
    lambda values, count, step, node, start: [Reading(node, start + step * n, values) for n in range(count)],
    st.dictionaries(
        st.sampled_from([*NODE_CHANNELS, "flow", "oil_temp", "vibration_x_ips", "uptime", "current_b"]),
        numbers,
    ),
    st.sampled_from([1, 9, 170]),
    st.sampled_from([0, 1, -1, 600, 100_000]),
    st.sampled_from(["m", "other"]),
    st.sampled_from([START, 200, 2 * START]),
)
waveforms = st.builds(
    lambda channel, unit, rate_hz, scale, size, level, phases, rpm: [
        Waveform(
            *("m", START, channel, unit, rate_hz, scale),
            np.random.default_rng(0).integers(-level, level + 1, size * phases).astype("<i2").tobytes(),
            *(phases, rpm),
        )
    ],
    st.sampled_from(WAVEFORM_CHANNELS),
    st.sampled_from(["", "g", "mm/s", "A", "V", "Pa"]),
    st.sampled_from([1.0, 30.0, 600.0, 8000.0, 1e7]),
    st.sampled_from([1e-15, 1e-3, 1e15]),
    st.sampled_from([1, 2, 70, 300, 8000]),
    st.sampled_from([0, 1, 30_000]),
    st.sampled_from([1, 3]),
    st.sampled_from([None, 0.0, 31.0, 1470.0, 60_000.0]),
)


@pytest.mark.filterwarnings("error")
@settings(SEEDED, max_examples=80)
@given(
    parts=st.lists(readings | waveforms, max_size=5),
    nameplate=st.sampled_from(
        [{}, {"rated_rpm": 1470, "bearings": {"drive_end": "6205"}}, {"rated_rpm": 9000, "inverter": True}]
    ),
)
def test_whatever_the_wire_lets_through_gives_results_that_can_be_stored(parts, nameplate):
    watched = monitor(**nameplate)
    findings = (
        watched.feed([measurement for part in parts for measurement in part]) + watched.conclude().changed
    )
    assert msgspec.json.decode(msgspec.json.encode(findings), type=list[Finding]) == findings
    assert msgspec.json.decode(msgspec.json.encode(watched.condition), type=Condition) == watched.condition
    assert FedMonitor(watched.motor, Networks.shipped(), watched.checkpoint()).findings == watched.findings
