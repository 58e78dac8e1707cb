"""What a plant does to sensors and nodes."""

import subprocess
import sys

import pytest
from tests.models.motors import RUNNING, START, Logger, episodes, faults, monitor

from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.times import DAY_S
from motorwatch_core.plant.series import Meaning
from motorwatch_models.detectors.sensors import untrue

LIGHT = {"speed": 900, "current": 11, "vibration": 0.5, "acoustic": 60, "voltage": 250}


def in_turns(first, second, size):
    return [r for at in range(0, len(first), size) for r in first[at : at + size] + second[at : at + size]]


def test_a_node_whose_sensors_have_all_failed_is_not_healthy():
    watched, log = monitor(), Logger()
    watched.feed(log(300) + log(60, **dict.fromkeys(RUNNING)))
    assert watched.condition.state == "sensor_fault"


@pytest.mark.parametrize("channel", ["temperature", "flow", "humidity"])
def test_a_channel_that_is_gone_for_good_is_reported_until_a_relearn_and_blinds_no_other(channel):
    watched, log = monitor(), Logger(base=RUNNING | {"flow": 120, "humidity": 0})
    (finding,) = episodes(watched.feed(log(300) + log(300, **{channel: None})))
    assert (finding.fault, finding.evidence.channel) == ("sensor_fault", channel)
    watched.feed(log(100, vibration=2.6, **{channel: None}))
    assert faults(watched.findings) == ["anomaly", "sensor_fault"]
    watched.edit(baseline_generation=1)
    watched.feed(log(300, **{channel: None}))
    assert (watched.condition.state, channel in watched.condition.normal) == ("healthy", False)


def test_a_sensor_of_the_users_own_is_quoted_with_its_unit():
    assert untrue("oil", Meaning("oil", "bar"), 3.75).evidence.summary.startswith("Oil reads 3.75 bar,")


def test_a_set_point_that_stays_put_is_no_frozen_sensor():
    log = Logger(base=RUNNING | {"set_point": 50})
    assert monitor().feed(log(300) + log(300, exactly={"set_point": 50.0})) == []


def test_a_change_of_duty_that_dead_sensors_hide_is_no_anomaly():
    log, dead = Logger(), {"speed": None, "current": None}
    findings = monitor().feed(log(300) + log(300, **LIGHT) + log(100, **LIGHT | dead) + log(200, **dead))
    assert faults(findings) == ["sensor_fault"]


@pytest.mark.parametrize(("channel", "fault"), [("acoustic", 80), ("temperature", 85), ("flow", 60)])
def test_a_sensor_fitted_after_the_baseline_froze_is_learned_and_watched(channel, fault):
    watched, base = monitor(), RUNNING | {"flow": 120}
    assert watched.feed(Logger(600, base, START - 2 * DAY_S)(288, **{channel: None})) == []
    log = Logger(1, base)
    assert watched.feed(log(800)) == []
    (finding,) = episodes(watched.feed(log(200, **{channel: fault})))
    assert (finding.fault, finding.evidence.channel) == ("anomaly", channel)


def test_a_tachometer_fitted_later_does_not_make_the_heat_of_more_load_a_fault():
    log = Logger(60)
    readings = log(1600, speed=None, current=12) + log(30, current=12) + log(60, current=19, temperature=90)
    assert monitor().feed(readings) == []


@pytest.mark.parametrize("ahead_s", [7, 2 * DAY_S, -2 * DAY_S])
@pytest.mark.parametrize("size", [1, 10])
def test_two_nodes_on_one_end_are_each_compared_with_their_own_past(size, ahead_s):
    watched, first = monitor(), Logger()
    second = Logger(base={"vibration": 2.6, "flow": 120}, start=START + ahead_s, node="second")
    assert watched.feed(in_turns(first(400), second(400), size)) == []
    (finding,) = episodes(watched.feed(in_turns(first(200, vibration=2.6), second(200), size)))
    assert (finding.fault, finding.ended_at) == ("anomaly", None)


def test_a_node_that_cannot_see_the_duty_takes_it_from_another():
    power = Logger(base={"speed": 1468, "current": 19})
    shaking = Logger(base={"vibration": 1.6}, node="second")
    watched = monitor()
    light = in_turns(power(300, speed=900, current=11), shaking(300, vibration=0.5), 1)
    assert watched.feed(light + in_turns(power(300), shaking(300), 1)) == []
    assert faults(watched.feed(in_turns(power(100), shaking(100, vibration=3.2), 1))) == ["anomaly"]


@pytest.mark.parametrize("pause_s", [0, DAY_S])
def test_a_node_that_replaces_another_takes_over_its_baseline_and_findings(pause_s):
    watched, old = monitor(), Logger()
    (finding,) = episodes(watched.feed(old(200) + old(50, vibration=2.6)))
    new = Logger(start=old.time + pause_s, node="new")
    watched.feed(new(300, vibration=2.6))
    assert [still.episode for still in watched.findings] == [finding.episode]
    watched.feed(new(100))
    assert watched.condition.state == "healthy"


def test_a_node_that_has_gone_does_not_keep_a_stopped_motor_running():
    watched, log = monitor(), Logger()
    watched.feed(Logger(node="gone")(10), "non_drive_end")
    watched.feed(log(200) + log(20, speed=0, current=0, vibration=0))
    assert watched.condition.state == "stopped"


def test_a_node_that_keeps_inventing_channels_cannot_fill_the_memory():
    watched = monitor()
    watched.feed([Reading("m", START, {f"channel {n}": 1.0}) for n in range(20_000)])
    assert len(watched.checkpoint()) < 30_000


WITH_A_NEW_CHANNEL = """
from motorwatch_core.data.quantities import QUANTITIES, Quantity

QUANTITIES["thrust"] = Quantity("thrust", "kN", (0, 1e5), "condition", "rise", (0.05, 0, 0), 1, notch=1.2)

from tests.models.motors import RUNNING, Logger, episodes, monitor

log = Logger(base=RUNNING | {"thrust": 140})
(finding,) = episodes(monitor().feed(log(300) + log(100, thrust=90) + log(100, thrust=180)))
figure = finding.evidence.figures[0]
print(figure.name, figure.value, figure.unit)
"""


def test_a_new_standard_channel_needs_only_its_row_in_the_table(pytestconfig):
    """Other modules read the table as they are imported, so the row is added in a new process."""
    said = subprocess.check_output([sys.executable, "-c", WITH_A_NEW_CHANNEL], cwd=pytestconfig.rootpath)
    name, value, unit = said.decode().split()
    assert name == "thrust"
    assert float(value) == pytest.approx(180, rel=0.05)
    assert unit == "kN"
