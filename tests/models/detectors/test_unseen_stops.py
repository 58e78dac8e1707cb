"""Stops and light loads that no witness shows are learned, and must hide no rise and raise nothing."""

import msgspec
import numpy as np
import pytest
from tests.models.motors import START, FedMonitor, Logger, episodes, faults, monitor, waveform

from motorwatch_models.detectors.expectation import Leeway
from motorwatch_models.state import baseline
from motorwatch_models.state.baseline import FREEZE_S, OperatingPoint, Sample, top_of
from motorwatch_models.state.saved import Baseline

RUNNING_G, REST_G, FAULT_G = 0.4, 0.03, 0.8


def cycling(name="accel_g", running=RUNNING_G, rest=REST_G):
    """Return a monitor that has learned two stops, and its logger."""
    watched, log = monitor(), Logger(600, {name: running})
    assert watched.feed(log(6) + log(7, **{name: rest}) + log(7) + log(5, **{name: rest}) + log(5)) == []
    return watched, log


@pytest.mark.parametrize(
    ("name", "running", "rest", "fault"),
    [("accel_g", RUNNING_G, REST_G, FAULT_G), ("acoustic", 75, 50, 85), ("flow", 100, 1, 190)],
)
def test_a_rise_is_found_over_a_baseline_with_stops(name, running, rest, fault):
    watched, log = cycling(name, running, rest)
    (finding,) = episodes(watched.feed(log(20, **{name: fault})))
    assert finding.evidence.figures[0].baseline == pytest.approx(running, rel=0.03)
    assert running < watched.condition.normal[name][1] < fault


def test_the_return_from_a_long_stop_raises_nothing():
    watched, log = cycling("accel_x", 400, 30)
    assert watched.feed(log(70, accel_x=30) + log(20)) == []


def test_a_fault_between_short_stops_is_one_finding_that_outlasts_a_long_stop():
    watched, log = cycling()
    runs = [one for _ in range(3) for one in log(6, accel_g=1.3) + log(6, accel_g=REST_G)]
    assert faults(watched.feed(runs + log(35, accel_g=REST_G))) == ["anomaly"]
    assert faults(watched.findings) == ["anomaly"]
    watched.feed(log(20))
    assert watched.findings == []


def test_a_hot_frame_is_found_between_stops_that_cool_it():
    watched, log = monitor(), Logger(600, {"temperature": 50})
    runs = log(20) + [one for _ in range(4) for one in log(6, temperature=92) + log(6, temperature=15)]
    assert faults(watched.feed(runs)) == ["anomaly"]


def test_the_top_does_not_follow_a_slow_fault():
    watched, log = cycling()
    growing = [one for at in range(70) for one in log(1, accel_g=RUNNING_G * 1.015**at)]
    assert faults(watched.feed(growing)) == ["anomaly"]


def test_a_louder_waveform_is_found_over_a_baseline_with_stops():
    watched, rng = monitor(), np.random.default_rng(0)
    sounds = [
        waveform(rng.normal(0, level_pa, 4000), 8000, START + 600 * at, "acoustic", "Pa")
        for at, level_pa in enumerate([5, 0.5] * 7 + [25] * 4)
    ]
    assert watched.feed(sounds[:14]) == []
    assert faults(watched.feed(sounds[14:])) == ["anomaly"]


def learned(levels):
    past = Baseline()
    for level in levels:
        baseline.learn(past, OperatingPoint((0.0, 0.0)), {"level": Sample(level, count=8)}, 8, 75)
    return past.states[0].normals["level"]


def test_two_knocks_are_no_top():
    assert top_of(learned([5, 5, *[1, -2] * 8])) == 1


@pytest.mark.parametrize("scatter", [0.02, 0.2])
def test_a_series_with_one_level_is_compared_with_its_mean(scatter):
    normal = learned(np.random.default_rng(0).normal(0, scatter, 200))
    assert Leeway(0.2).top(normal, (0.0, 0.0)) is None


def test_a_baseline_that_was_saved_with_no_top_finds_it():
    watched, log = cycling()
    (state,) = watched._memory.stations[0].readings.baseline.states
    state.seconds = FREEZE_S
    state.normals["accel_g"] = msgspec.structs.replace(state.normals["accel_g"], highest=(), ranked=0)
    state.normals["accel_g"].count = baseline.USABLE_COUNT
    watched = FedMonitor(watched.motor, watched.networks, watched.checkpoint())
    assert watched.feed(log(5, accel_g=REST_G) + log(30)) == []
    assert faults(watched.feed(log(20, accel_g=FAULT_G))) == ["anomaly"]
