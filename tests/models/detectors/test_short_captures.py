"""Captures that are too short, or sampled too slowly, for all that a burst can show."""

import numpy as np
import pytest
from scipy.io import wavfile
from tests import needs
from tests.models.motors import START, faults, monitor, waveform
from tests.models.signals import FITTED, PARTS, RPM, judge, signal

from motorwatch_core.plant.settings import Intervention
from motorwatch_models.signal.pulse_families import ORDERS
from motorwatch_models.simulation.vibration import Shaft
from motorwatch_models.state.short_captures import ShortCaptures

RATE_HZ = 12_000
POWERS = np.full((3, len(ORDERS)), 0.01)


def short(count, first=0, fault=None, share=1.0, seconds=0.12):
    """Return captures ten minutes apart. The damage has a share of the strength that it has in `signal`."""
    captures = []
    for n in range(first, first + count):
        sound, damaged = (signal(one, seconds=seconds, seed=n) for one in (None, fault))
        captures.append(waveform(sound + share * (damaged - sound), RATE_HZ, START + 600 * n, rpm=RPM))
    return captures


def of_bearings(findings):
    return [fault for fault in faults(findings) if fault.startswith("bearing")]


def fed(captures, **nameplate):
    watched = monitor(**nameplate)
    for capture in captures:
        watched.feed([capture])
    return watched


@pytest.mark.parametrize("part", PARTS[:2])
@pytest.mark.parametrize("seconds", [0.12, 0.4])
def test_short_captures_name_a_damaged_race(part, seconds):
    assert of_bearings(fed(short(10, fault=part, seconds=seconds), **FITTED).findings) == [part]


def test_damage_that_one_capture_does_not_show_is_found_in_their_mean():
    captures = short(20, fault=PARTS[0], share=0.5)
    assert not of_bearings(fed(captures[:3], **FITTED).findings)
    assert of_bearings(fed(captures, **FITTED).findings) == [PARTS[0]]


def test_with_no_bearing_number_short_captures_name_no_part():
    assert of_bearings(fed(short(10, fault=PARTS[0])).findings) == ["bearing"]


@pytest.mark.parametrize("estimated", ["6805", "608"])
def test_an_estimate_that_is_far_off_hides_no_damage_in_short_captures(estimated):
    assert of_bearings(fed(short(10, fault=PARTS[0]), bearings={"drive_end": estimated}).findings)


def test_the_evidence_of_short_captures_says_that_a_rate_is_estimated():
    (finding,) = fed(short(10, fault=PARTS[0]), bearings={"drive_end": "25x52"}).findings
    assert "estimated" in finding.evidence.summary


def test_the_bearings_count_as_checked_only_after_enough_short_captures():
    assert "9 such in a row" in fed(short(3), **FITTED).condition.not_checked["bearings"]
    condition = fed(short(10), **FITTED).condition
    assert "bearings" in condition.checked
    assert "only plain damage" in condition.not_checked["faint bearing damage"]


def test_knocks_once_a_turn_are_no_bearing_in_short_captures():
    shaft = Shaft.turning(np.random.default_rng(0), RPM / 60, RATE_HZ, 2 * RATE_HZ)
    pieces = np.split(signal(seconds=2) + shaft.ring(shaft.impacts(1), [(3000, 0.05)]), 10)
    captures = [waveform(piece, RATE_HZ, START + 600 * n, rpm=RPM) for n, piece in enumerate(pieces)]
    assert not of_bearings(fed(captures, **FITTED).findings)


def test_impacts_that_fit_no_bearing_at_the_given_speed_leave_the_bearings_unchecked():
    other = {"drive_end": {"bpfo": 4.3, "bpfi": 6.7, "bsf": 2.3, "ftf": 0.39}}
    watched = fed(short(10, fault=PARTS[0]), bearings=other)
    assert not of_bearings(watched.findings)
    assert "check the speed" in watched.condition.not_checked["bearings"]


def test_captures_from_before_a_bearing_was_changed_do_not_keep_its_finding():
    watched = fed(short(12, fault=PARTS[0]), **FITTED)
    changed = [one for capture in short(18, 12) for one in watched.feed([capture])]
    assert max(one.seen_at for one in changed) < START + 600 * 12
    assert not watched.findings


def test_a_repair_that_is_told_empties_the_mean():
    watched = fed(short(20, fault=PARTS[0], share=0.5), **FITTED)
    watched.edit(done=[Intervention("1", "repair")])
    watched.feed(short(1, 20, fault=PARTS[0], share=0.5))
    assert "9 such in a row" in watched.condition.not_checked["bearings"]


def test_the_mean_starts_anew_at_another_speed():
    kept = ShortCaptures()
    kept.add(POWERS, 3, 25, 0)
    assert kept.add(POWERS, 3, 25.5, 1)[1] == 2
    assert kept.add(POWERS, 3, 30, 2)[1] == 1


def test_a_capture_that_is_late_or_judged_again_is_not_averaged_in():
    kept = ShortCaptures()
    kept.add(POWERS, 3, 25, 10)
    kept.add(9 * POWERS, 3, 25, 5)
    kept.add(9 * POWERS, 3, 25, 10)
    assert kept.add(POWERS, 3, 25, 11)[0] == pytest.approx(POWERS, rel=1e-3)


@pytest.mark.parametrize(
    ("file", "expected"), [("105_DE_IR007_0.wav", [PARTS[1]]), ("97_Normal_0_DE.wav", [])]
)
def test_real_recordings_are_judged_in_cuts_of_a_tenth_of_a_second(file, expected):
    rate_hz, counts = wavfile.read(needs.data("cwru") / file)
    cuts = counts[: 3 * rate_hz].reshape(-1, rate_hz // 10)[::2]
    captures = [
        waveform(1.0 * cut, rate_hz, START + 600 * n, unit="", rpm=1797) for n, cut in enumerate(cuts)
    ]
    assert of_bearings(fed(captures, supply_hz=60, **FITTED).findings) == expected


def test_a_slow_sensor_judges_the_lines_that_its_band_carries():
    values = signal(PARTS[0], 1600, seconds=2, rpm=2400)
    assert of_bearings(judge(values, 1600, 2400, **FITTED).findings) == [PARTS[0]]


def test_a_slow_sensor_says_what_its_band_does_not_carry():
    reason = judge(signal(None, 1600, seconds=2, rpm=3500), 1600, 3500, **FITTED).reason
    assert "bearing damage that rings above 800 Hz" in reason
    assert "impacts faster than 288 Hz" in reason
