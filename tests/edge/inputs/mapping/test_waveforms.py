import numpy as np
import pytest
from tests.edge.inputs.mapping.previewing import TOPIC, decoded, encoded, error, mapping

from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.message import Message

TRACKS = np.sin(np.arange(200)[:, None] * [0.1, 0.2, 0.3]) * [1, 2, 3]
X = TRACKS[:, 0].tolist()


def waveforms(payload, name, **field):
    collector = Collector(Clocks())
    decoder = mapping({name: {"path": "a", "rate": 1000} | field}).decoder()
    collector.decode(Message(TOPIC, encoded(payload)), decoder)
    assert collector.rejections == []
    return collector.latest


def test_raw_counts_are_scaled_and_take_rate_and_speed_from_the_message():
    payload = {"a": [round(1000 * one) for one in X], "fs": "3200", "n": 1470}
    (waveform,) = waveforms(payload, "vibration_nde_x", unit="g", scale=0.001, rate="fs", rpm="n")
    assert waveform.values()[:, 0] == pytest.approx(X, abs=1e-3)
    assert waveform.unit == "g"
    assert waveform.rate_hz == 3200
    assert waveform.rpm == 1470
    assert waveform.point == "non_drive_end"
    assert waveform.axis == "x"


@pytest.mark.parametrize(
    ("samples", "field"),
    [
        (TRACKS.tolist(), {}),
        (TRACKS.T.tolist(), {}),
        (TRACKS.ravel().tolist(), {"axes": ["x", "y", "z"]}),
        (dict(zip("XYZ", TRACKS.T.tolist(), strict=True)), {}),
        ([dict(zip("xyz", row, strict=True)) for row in TRACKS.tolist()], {"path": "a[*].[x, y, z]"}),
        ([dict(zip("txyz", [at, *row], strict=True)) for at, row in enumerate(TRACKS.tolist())], {}),
        (dict(zip("txyz", [list(range(200)), *TRACKS.T.tolist()], strict=True)), {}),
    ],
    ids=["rows", "columns", "interleaved", "named", "picked", "objects", "named with times"],
)
def test_three_axes_are_read_in_any_layout(samples, field):
    found = waveforms({"a": samples}, "acceleration", **field)
    assert [one.axis for one in found] == ["x", "y", "z"]
    assert np.hstack([one.values() for one in found]) == pytest.approx(TRACKS, abs=1e-3)
    assert len({one.time for one in found}) == 1


def test_three_tracks_of_a_current_are_its_phases():
    (waveform,) = waveforms({"a": TRACKS.T.tolist()}, "current", unit="A")
    assert waveform.values() == pytest.approx(TRACKS, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "unit", "axis"),
    [("acceleration_g", "g", ""), ("vibration_v_mm_s", "mm/s", "vertical"), ("current_l1 (A)", "A", "l1")],
)
def test_a_name_may_give_the_unit_and_the_axis(name, unit, axis):
    (waveform,) = waveforms({"a": X}, name)
    assert waveform.unit == unit
    assert waveform.axis == axis


def test_a_level_and_a_waveform_share_a_message():
    fields = {"vibration": "rms", "waveform": {"path": "a", "rate": "1000", "unit": "g"}}
    reading, waveform = decoded({"rms": 2.5, "a": X}, fields)
    assert reading.values == {"vibration": 2.5}
    assert waveform.waveform == "vibration: 0.2 s at 1000 Hz, peak 1 in g"


@pytest.mark.parametrize(
    ("payload", "problem"),
    [
        ({"a": X}, "no sample rate at `fs`"),
        ({"a": X, "fs": -1}, "`rate` must be"),
        ({"a": [*X, None], "fs": 100}, "missing or invalid"),
        ({"a": [*X, "over"], "fs": 100}, "list of numbers"),
        ({"a": [X, X[1:], X], "fs": 100}, "as many for each axis"),
        ({"a": [X, X], "fs": 100}, "has 2 tracks"),
        ({"a": [], "fs": 100}, "at least"),
        ({"a": 3, "fs": 100}, "at least"),
    ],
)
def test_samples_that_would_be_misread_are_refused(payload, problem):
    assert problem in error(payload, {"vibration": {"path": "a", "rate": "fs"}})


@pytest.mark.parametrize("path", ["a", "a[*].x"])
def test_an_object_without_its_sample_is_a_gap(path):
    samples = [{"x": one} for one in X]
    samples[50] = {}
    assert "missing or invalid" in error({"a": samples}, {"vibration": {"path": path, "rate": 100}})


@pytest.mark.parametrize("rate", ["3200Hz", "3.2 kHz"])
def test_a_rate_may_come_with_its_unit(rate):
    assert waveforms({"a": X, "odr": rate}, "vibration", rate="odr")[0].rate_hz == 3200
