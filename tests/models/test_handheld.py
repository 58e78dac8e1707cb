"""A handheld's recordings beside each other, and beside a fixed node's measurements."""

import pytest
from tests.models.motors import START, Logger, faults, monitor
from tests.models.signals import FITTED, PARTS, RPM, signal

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import DAY_S
from motorwatch_core.plant.handheld import node_of
from motorwatch_core.protocol.posts import Rejudged

DAMAGE = PARTS[0]


def recording(day, fault=None, node=node_of("m"), rate_hz=12_000, axis="horizontal", point="drive_end"):  # noqa: B008
    values = 0.3 * signal(fault, rate_hz, seed=abs(int(day)))
    return Waveform.from_values(
        node, START + day * DAY_S, "vibration", "m/s2", rate_hz, values, RPM, point, axis
    )


def fed(*measurements):
    watched = monitor(**FITTED)
    for one in measurements:
        watched.feed([one])
    return watched


def test_two_sound_routes_end_what_one_has_raised():
    watched = fed(recording(0, DAMAGE), recording(30))
    assert faults(watched.findings) == [DAMAGE]
    watched.feed([recording(60)])
    assert not watched.findings


def test_routes_that_leave_out_the_damaged_place_end_nothing():
    others = [
        recording(day, **place) for day in (30, 60, 90) for place in ({"axis": "axial"}, {"point": "fan"})
    ]
    assert faults(fed(recording(0, DAMAGE), *others).findings) == [DAMAGE]


def test_an_axis_that_is_handed_in_late_is_still_judged():
    assert faults(fed(recording(3, axis="axial"), recording(0, DAMAGE)).findings) == [DAMAGE]


@pytest.mark.parametrize(("rate_hz", "found"), [(3_200, [DAMAGE]), (12_000, [])])
def test_only_a_node_that_sees_as_much_makes_last_weeks_recording_history(rate_hz, found):
    watched = fed(recording(0, node="m", rate_hz=rate_hz), recording(-5, DAMAGE))
    assert faults(watched.findings) == found


def test_a_nodes_sound_readings_neither_hide_nor_end_a_handhelds_finding():
    logger = Logger(interval_s=600)
    watched = fed(*logger(20), recording(-5, DAMAGE), *logger(300))
    assert faults(watched.findings) == [DAMAGE]


def test_a_thermometer_does_not_make_a_recording_of_six_weeks_ago_history():
    assert faults(fed(*Logger(interval_s=600)(20), recording(-42, DAMAGE)).findings) == [DAMAGE]


@pytest.mark.parametrize(("fault", "by_node"), [(DAMAGE, None), (None, DAMAGE)])
def test_rejudged_recordings_leave_the_last_word_to_a_later_node(fault, by_node):
    watched = fed(*(recording(n / 100, by_node, node="m") for n in range(4)))
    watched.take_rejudged(Rejudged(node_of("m"), "drive_end", fed(recording(-5, fault)).checkpoint()))
    assert faults(watched.findings) == [by_node] * bool(by_node)


def test_an_older_recording_that_a_node_has_overruled_does_not_keep_a_deleted_ones_finding():
    watched = fed(recording(0, node="m"), recording(-5, DAMAGE), recording(0.1, DAMAGE))
    assert faults(watched.findings) == [DAMAGE]
    watched.take_rejudged(Rejudged(node_of("m"), "drive_end", fed(recording(-5, DAMAGE)).checkpoint()))
    assert not watched.findings


def test_a_finding_outlasts_a_rejudging_in_which_one_sound_route_follows_it():
    routes = recording(0, DAMAGE), recording(30)
    watched = fed(*routes)
    before = watched.findings
    watched.take_rejudged(Rejudged(node_of("m"), "drive_end", fed(recording(-30), *routes).checkpoint()))
    assert [one.episode for one in watched.findings] == [before[0].episode]


def test_a_sound_route_ends_no_finding_of_a_node():
    captures = (recording(n / 100, DAMAGE, node="m") for n in range(4))
    assert faults(fed(*captures, *(recording(day) for day in (1, 2, 3))).findings) == [DAMAGE]
