"""Stage, remaining life and the date to act by, as the whole monitor gives them."""

import msgspec
import numpy as np
import pytest
from tests import needs
from tests.models.motors import START, FedMonitor, Logger, monitor, waveform
from tests.models.signals import FITTED, RPM, bursts, signal

from motorwatch_core.data.times import DAY_S
from motorwatch_core.plant.settings import Intervention
from motorwatch_models.files import read_manifest

SOUND, FAULT = 12, "bearing_outer_race"


def damaged(gains, first=SOUND):
    return [one for at, gain in enumerate(gains) for one in bursts(1, first + at, gain, fault=FAULT)]


def every(pause_s, captures):
    """Return the captures after the sound ones, at another pace."""
    return [
        msgspec.structs.replace(one, time=START + 600 * SOUND + pause_s * at)
        for at, one in enumerate(captures)
    ]


def restarted(memory):
    blank = monitor(**FITTED)
    return FedMonitor(blank.motor, blank.networks, memory)


@pytest.fixture(scope="module")
def sound():
    watched = monitor(**FITTED)
    watched.feed(bursts(SOUND))
    return watched.checkpoint()


@pytest.fixture(scope="module")
def spread(sound):
    watched = restarted(sound)
    watched.feed(damaged([*np.geomspace(0.6, 3, 14), 3, 3]))
    return watched.checkpoint()


def test_growing_damage_has_a_stage_a_range_and_a_date(spread):
    (finding,) = restarted(spread).findings
    assert "dB that is critical." in finding.evidence.summary
    trend = finding.evidence.trend
    least, most = trend.remaining_life_days
    assert trend.direction == "rising"
    assert trend.stage == "final"
    assert 0 < least < most
    assert trend.act_by == pytest.approx(finding.seen_at + least * DAY_S, abs=1)


def test_wear_that_takes_months_at_a_capture_a_day_has_days_to_months_left():
    watched = monitor(**FITTED)
    for day, capture in enumerate(bursts(30) + damaged(np.geomspace(0.6, 1.8, 30), 30)):
        watched.feed([msgspec.structs.replace(capture, time=START + day * DAY_S)])
    least, most = watched.findings[0].evidence.trend.remaining_life_days
    assert 1 < least < 14 < most < 365


def test_damage_that_has_spread_and_then_levelled_off_is_critical_and_steady(sound):
    watched = restarted(sound)
    watched.feed(every(DAY_S / 2, damaged([*np.geomspace(0.6, 1.9, 10), *[1.9] * 36])))
    (finding,) = watched.findings
    assert finding.severity == "critical"
    assert finding.evidence.trend.stage == "advanced"
    assert finding.evidence.trend.direction == "steady"


def test_the_date_to_act_by_counts_from_the_last_sign_of_any_of_its_effects(spread):
    watched, log = restarted(spread), Logger(60, {"vibration": 6}, START + 600 * (SOUND + 15))
    changed = watched.feed(log(40))
    assert changed
    for finding in changed:
        trend = finding.evidence.trend
        assert trend.act_by >= finding.seen_at + trend.remaining_life_days[0] * DAY_S


def test_a_small_steady_defect_is_a_warning_with_no_range(sound):
    watched = restarted(sound)
    changed = watched.feed(damaged([1] * 20))
    assert {finding.severity for finding in changed} == {"warning"}
    assert {finding.evidence.trend.remaining_life_days for finding in changed} == {None}
    assert changed[-1].evidence.trend.direction == "steady"
    assert changed[-1].evidence.trend.stage in ("early", "developing")


def test_damage_that_has_spread_stays_critical_through_a_dip_and_a_new_nameplate(spread):
    watched = restarted(spread)
    watched.edit()
    changed = watched.feed(damaged([0.8] * 12, SOUND + 16)) + watched.edit(rated_rpm=RPM)
    assert {finding.severity for finding in changed} == {"critical"}


@pytest.mark.parametrize("told", [True, False])
def test_the_course_starts_anew_after_a_repair(spread, told):
    watched = restarted(spread)
    watched.edit(done=[Intervention("1", "repair", watched.findings[0].episode)] * told)
    watched.feed(bursts(20, SOUND + 16))
    assert msgspec.msgpack.decode(watched.checkpoint())["stations"][0]["course"]["ran_s"] < 20 * 600
    watched.feed(damaged([1] * 6, SOUND + 36))
    (finding,) = watched.findings
    assert finding.severity == "warning"
    assert finding.evidence.trend.remaining_life_days is None


def test_a_growing_unbalance_has_no_remaining_life():
    watched = monitor(rated_power_kw=22, **FITTED)
    for at, size in enumerate([*[0.5] * SOUND, *np.geomspace(2, 20, 16)]):
        watched.feed([waveform(signal(tones={1: size}, seed=at), 12_000, START + 600 * at, rpm=RPM)])
    (finding,) = watched.findings
    assert finding.fault == "unbalance"
    assert finding.evidence.trend.stage is None
    assert finding.evidence.trend.remaining_life_days is None


def test_readings_of_acceleration_alone_give_a_range():
    watched, log = monitor(), Logger(600, {"acceleration_g": 0.3, "temperature": 60})
    watched.feed(log(200) + [one for g in np.geomspace(0.3, 1.5, 60) for one in log(1, acceleration_g=g)])
    assert watched.findings[0].evidence.trend.remaining_life_days


def test_damage_that_jumps_and_heals_like_the_ims_bearing_is_rising_and_critical_a_day_ahead(sound):
    """The gains follow that bearing's high band in dB, at a capture every 100 minutes. 15 are a day."""
    knots = {0: 0, 16: 3, 17: 8, 21: 7, 25: 1, 28: 2, 30: 7, 34: 8, 37: 4, 42: 10, 44: 16}
    gains = 0.7 * 10 ** (np.interp(range(45), list(knots), list(knots.values())) / 20)
    watched, told = restarted(sound), []
    for at, capture in enumerate(every(6000, damaged(gains))):
        watched.feed([capture])
        told += watched.findings[:1] * (at >= 25)
    assert len(told) == 20
    assert {finding.severity for finding in told} == {"critical"}
    assert {finding.evidence.trend.direction for finding in told} == {"rising"}


def test_the_ims_bearing_is_rising_and_critical_through_its_last_day_and_a_half():
    sources = [one for one in read_manifest(needs.data("ims/manifest.csv")) if one.unit_id == "ims_bearing_1"]
    watched, last = monitor(**dict(sources[0].nameplate)), []
    for source in sources[:120:8] + sources[520:982:5]:
        watched.feed(source.measurements("node"))
        last += watched.findings[:1] if source in sources[982 - 216 :] else []
    assert {finding.severity for finding in last} == {"critical"}
    assert {finding.evidence.trend.direction for finding in last} == {"rising"}
