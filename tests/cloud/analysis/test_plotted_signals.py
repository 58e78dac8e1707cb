"""What the routes give for a chart equals the known signal that was stored, at every zoom."""

import io

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.io import wavfile
from tests.cloud.plant import HOUR, NOW, burst, store

from motorwatch_cloud.series import sealing
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import iso
from motorwatch_core.data.units import G_M_S2
from motorwatch_core.limits import MAX_PLOTTED_WAVEFORMS, MAX_WAVEFORM_SAMPLES
from motorwatch_core.protocol.batch import Batch, NodeReport

# Each has a rate, a count of samples, and a tone that is on a line, between two, or anywhere.
TONES = [
    (13_341.5, 8_000, 25.0),
    (1_280, 1_280, 100.5),
    (100, 3_001, 12.345),
    (25_600, 2_560, 333.3),
    (1_000, 64, 257.0),
    (192_000, 19_201, 987.65),
]
LINES_OFF, SHARE_OFF = 0.01, 0.002  # By so much a peak's frequency and its amplitude may be off.


@pytest.fixture
def database_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path}/test.db"


def sine(hz, rate_hz, count):
    """Its RMS value is 1."""
    return np.sqrt(2) * np.sin(2 * np.pi * hz * np.arange(count) / rate_hz + 1)


def capture(values, rate_hz, time=NOW, unit="g", rpm=1500.0):
    return Waveform.from_values("m", time, "vibration", unit, float(rate_hz), values, rpm)


def get(api, route, **query):
    return api.get(f"/motors/m/{route}", params=query).raise_for_status().json()


def assert_peak(curve, hz, value=None, within_hz=np.inf):
    near = [
        pair
        for pair in zip(curve["values"], curve["frequencies_hz"], strict=True)
        if abs(pair[1] - hz) < within_hz
    ]
    highest, at_hz = max(near)
    assert at_hz == pytest.approx(hz, abs=LINES_OFF / curve["duration_s"])
    assert value is None or highest == pytest.approx(value, rel=SHARE_OFF)


def zooms(hz, line_hz):
    """Return the whole, a coarse whole, and ever narrower ranges that are not centred on a frequency."""
    narrow = [
        {"low_hz": max(0, hz - width), "high_hz": hz + 2 * width}
        for width in (hz / 2, 5 * line_hz, line_hz / 9)
    ]
    return [{}, {"points": 16}, *narrow]


def test_a_tone_has_its_frequency_and_amplitude_in_the_plain_and_velocity_spectra(api, sink):
    for time, (rate_hz, count, hz) in enumerate(TONES):
        store(sink, capture(1 + 0.3 * sine(hz, rate_hz, count), rate_hz, NOW + time))
        for view, value in ("spectrum", 0.3), ("velocity", 300 * G_M_S2 / (2 * np.pi * hz)):
            for zoom in zooms(hz, rate_hz / count):
                assert_peak(*get(api, "spectrum", view=view, **zoom)["items"], hz, value)
    store(sink, capture(0.2 * sine(24.7, 2048, 2048), 2048, NOW + HOUR, "in/s"))
    curves = get(api, "spectra")["curves"]
    assert_peak(curves["velocity"], 24.7, 0.2 * 25.4)
    assert_peak(curves["spectrum"], 24.7, 0.2)


def test_a_velocity_below_the_usual_range_is_shown_when_it_is_asked_for(api, sink):
    store(sink, capture(0.01 * sine(3.1, 1000, 8000), 1000))
    assert get(api, "spectrum", view="velocity")["items"][0]["range_hz"] == [10, 500]
    assert_peak(
        *get(api, "spectrum", view="velocity", low_hz=0)["items"], 3.1, 10 * G_M_S2 / (2 * np.pi * 3.1)
    )


def test_an_envelope_has_the_rate_and_the_amplitude_of_a_modulation(api, sink):
    for time, (rate_hz, count, hz) in enumerate(
        [(20_480, 20_480, 236.4), (12_800, 140_000, 87.5), (800, 8_000, 7.77)]
    ):
        depth = 1 + 0.25 * sine(hz, rate_hz, count)
        store(sink, capture(depth * sine(0.3 * rate_hz, rate_hz, count), rate_hz, NOW + time))
        for zoom in zooms(hz, rate_hz / count):
            assert_peak(
                *get(api, "spectrum", view="envelope_amplitude", **zoom)["items"], hz, 0.25 * np.sqrt(2)
            )
    store(sink, burst(NOW + HOUR, 89.6))
    for zoom in zooms(89.6, 5):  # Damping the tones, as the detectors do, moves a peak a little.
        (curve,) = get(api, "spectrum", view="envelope", **{"high_hz": 130} | zoom)["items"]
        assert curve["frequencies_hz"][np.argmax(curve["values"])] == pytest.approx(89.6, abs=0.25)


def test_the_longest_capture_shows_two_close_tones_and_a_late_impact(api, sink):
    count, rate_hz, impact = MAX_WAVEFORM_SAMPLES, 48_000, MAX_WAVEFORM_SAMPLES - 7
    values = sine(3000.2, rate_hz, count) + 0.5 * sine(3000.4, rate_hz, count)
    values[impact] = -9
    store(sink, stored := capture(values, rate_hz))
    assert_peak(*get(api, "spectrum")["items"], 3000.2, 1)
    (close,) = get(api, "spectrum", low_hz=2995, high_hz=3005)["items"]
    assert_peak(close, 3000.2, 1, within_hz=0.1)
    assert_peak(close, 3000.4, 0.5, within_hz=0.1)

    for start_s, points in (0, 16), (0, 4096), (41, 2400), (41.66, 2400):
        (shown,) = get(api, "samples", start_s=start_s, points=points)["items"]
        places = np.rint(np.array(shown["times_s"]) * rate_hz).astype(int)
        assert len(places) <= points
        assert shown["values"] == pytest.approx(stored.values()[places, 0], rel=1e-5)
        assert places[np.argmin(shown["values"])] == impact
        assert max(shown["values"]) == pytest.approx(stored.values()[places[0] :].max(), rel=1e-5)
    assert not shown["is_thinned"]
    assert places.tolist() == list(range(places[0], count))
    assert get(api, "waveforms", levels=True)["items"][0]["peak"] == pytest.approx(9, rel=1e-4)


def test_a_spectrogram_has_each_tone_at_its_time_frequency_and_level(api, sink):
    rate_hz, count = 8_000, 160_000
    late = np.arange(count) > 15 * rate_hz
    store(
        sink,
        capture(np.where(late, 0.5 * sine(1234.5, rate_hz, count), 0.05 * sine(25, rate_hz, count)), rate_hz),
    )

    def loudest(cells, time_s):
        column = np.array(cells["levels_db"])[:, round((time_s - cells["start_s"]) / cells["step_s"])]
        rows = np.flatnonzero(column == column.max())
        return cells["start_hz"] + rows.mean() * cells["step_hz"], column.max()

    for zoom in {}, {"start_s": 12, "end_s": 18}, {"start_s": 12, "end_s": 18, "low_hz": 10, "high_hz": 1300}:
        cells = get(api, "spectrogram", **zoom)
        assert cells["strongest"] == pytest.approx(0.5, rel=0.05)
        assert loudest(cells, 14.5) == pytest.approx((25, -20), abs=cells["step_hz"] / 2)
        assert loudest(cells, 14.5)[1] == -20
        assert loudest(cells, 15.5)[0] == pytest.approx(1234.5, abs=cells["step_hz"] / 2)


def test_a_waterfall_spreads_its_rows_over_the_running_captures_of_one_kind(api, sink):
    hours = [-9000, *range(-160, 1)]
    tones = {iso(NOW + HOUR * hour): (40 + hour % 7 / 3, 1 + hour % 161) for hour in hours}
    stored = [
        capture(level * sine(hz, 512, 512), 512, NOW + HOUR * hour)
        for hour, (hz, level) in zip(hours, tones.values(), strict=True)
    ]
    others = [replace(stored[9], point="fan"), replace(stored[9], time=NOW - 5000 * HOUR, rpm=0.0)]
    store(sink, *stored, *others)

    def rows(**query):
        found = get(api, "waterfall", **query)["items"]
        for row in found:
            assert_peak(row, *tones[row["waveform"]["time"]])
        return [list(tones).index(row["waveform"]["time"]) for row in found]

    week, year = rows(), rows(low_hz=39, high_hz=44, **{"from": iso(0)})
    assert len(week) == len(year) == 33
    assert [week[0], year[0], week[-1]] == [1, 0, 161]
    assert np.diff(week).max() <= 10
    assert rows(time=iso(NOW - 3 * HOUR), **{"from": iso(NOW - 5 * HOUR)}) == [156, 157, 158]
    assert rows(**{"from": iso(NOW + 1)}) == []


def test_a_waterfall_has_the_strongest_captures_and_the_newest_even_if_that_is_flat(api, sink):
    times = NOW - 60.0 * np.arange(12_000)[::-1]  # So many are read from their rollups.
    levels, highest = np.ones((2, len(times))), [3_001, 3_002]
    levels[[0, 1], highest] = 5
    names, numbers = ("vibration", "acceleration_peak"), np.arange(len(times))
    indicators = Readings("m", "drive_end", names, times, levels, 0 * numbers, numbers, "vibration 1 kHz")
    taken = [*times[::200].tolist(), *times[2_990:3_010].tolist()]
    store(
        sink, *(capture(sine(40, 1000, 256), 1000, time) for time in set(taken)), capture(np.ones(256), 1000)
    )
    sink.commit(Batch([NodeReport("m", "m", "drive_end", indicators=[indicators])]))
    list(sealing.seal_all(sink.database, NOW + 48 * HOUR))

    rows = get(api, "waterfall", view="envelope_amplitude")["items"]
    assert len(rows) == 33
    assert {iso(time) for time in times[highest]} < {row["waveform"]["time"] for row in rows}
    assert rows[-1]["waveform"]["time"] == iso(NOW)
    assert max(rows[-1]["values"]) == 0


def test_a_waterfall_has_one_range_for_all_speeds_and_follows_the_nameplate(api, sink):
    store(sink, burst(NOW - 1, rpm=1800.0), burst(NOW, rpm=1200.0))
    assert [row["range_hz"] for row in get(api, "waterfall", view="envelope")["items"]] == [[0, 750]] * 2
    api.put("/motors/m", json={"bearings": {"drive_end": "6205"}}).raise_for_status()
    assert "outer" in [line["name"] for line in get(api, "waterfall", view="envelope")["items"][0]["lines"]]


def test_each_spectrum_says_its_speed_and_where_that_is_from(api, sink):
    harmonics = sum(sine(20 * order, 4096, 8192) / order for order in (1, 2, 3))
    store(sink, capture(harmonics + np.random.default_rng(0).normal(0, 0.1, 8192), 4096, rpm=None))
    for nameplate, source, rpm in (
        ({}, None, None),
        ({"rated_rpm": 1470}, "nameplate", 1485),
        ({"rated_rpm": 1470, "inverter": True}, "spectrum", pytest.approx(1200, rel=0.01)),
    ):
        api.put("/motors/m", json=nameplate).raise_for_status()
        (curve,) = get(api, "spectrum")["items"]
        assert curve["rpm_source"] == source
        assert curve["rpm"] == rpm


def test_odd_waveforms_and_ranges_get_an_answer_or_a_clear_error(api, sink):
    store(sink, *(capture(np.ones(count), 1000, NOW + count) for count in (1, 2, 3, 300)), burst(NOW))
    ids = [one["id"] for one in get(api, "waveforms")["items"]]
    beyond = {"low_hz": 1e9, "high_hz": 2e9, "start_s": 1e9}
    for id in ids:
        assert get(api, "spectra", waveform=id, compare=ids[0])["reference"]["waveform"]["id"] == ids[0]
        assert len(get(api, "samples", waveform=id, **beyond)["items"][0]["values"]) == 1
        assert api.get(api.base_url.join(f"/motors/m/waveforms?waveform={id}")).status_code == 200
    for view in "envelope", "velocity", "spectrum", "envelope_amplitude":
        assert get(api, "spectrum", waveform=ids[0], compare=ids, view=view, **beyond)["items"]
    assert get(api, "spectrogram", waveform=ids[0], **beyond)["levels_db"]
    for query, status in (
        ({"low_hz": 5, "high_hz": 5}, 422),
        ({"low_hz": "nan"}, 422),
        ({"waveform": "x"}, 422),
        ({"compare": ids[:1] * MAX_PLOTTED_WAVEFORMS}, 422),
        ({"compare": "0" * 16}, 404),
    ):
        assert api.get("/motors/m/spectrum", params=query).status_code == status


def test_a_file_that_is_not_stored_can_be_zoomed_too(api):
    file = io.BytesIO()
    wavfile.write(file, 8000, np.column_stack([sine(hz, 8000, 80_000) for hz in (25, 50.05)]).astype("f4"))
    query = {"name": "a.wav", "unit": "g", "axis": "x y", "track": 1, "low_hz": 49, "high_hz": 51}
    answer = api.post("/recordings/spectrum", params=query, content=file.getvalue()).raise_for_status()
    assert_peak(*answer.json()["items"], 50.05, 1)
