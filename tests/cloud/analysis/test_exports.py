import numpy as np
import pytest
from msgspec.structs import replace
from tests.cloud.plant import HOUR, NOW, alarm, burst, store
from tests.cloud.series.stored import commit

from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_models.files import read_file
from motorwatch_models.simulation.demo import demo_plant

OUTER_RACE_HZ = 3.585 * 25


def test_the_readers_of_diagnose_get_back_what_was_stored(api, sink, tmp_path):
    turn = 2 * np.pi * (50 * np.arange(2400)[:, None] / 2400 + np.arange(3) / 3)
    currents = Waveform.from_values("m", NOW - 60, "current", "A", 2400.0, 20 * np.sin(turn), 1470.0)
    vibration = replace(burst(NOW, OUTER_RACE_HZ), point="fan_inboard", axis="y")
    store(sink, vibration, currents)
    listed = api.get("/motors/m/waveforms").json()["items"]
    for stored, item in zip((currents, vibration), listed, strict=True):
        for format in ("csv", "wav"):
            answer = api.get("/motors/m/waveform", params={"time": item["time"], "format": format})
            file = tmp_path / answer.headers["content-disposition"].split('"')[1]
            file.write_bytes(answer.content)
            (read,) = read_file(file).measurements("m")
            for name in ("time", "channel", "unit", "phases", "rpm", "point", "axis"):
                assert getattr(read, name) == getattr(stored, name)
            assert read.rate_hz == pytest.approx(stored.rate_hz, abs=0.5 * (format == "wav"))
            assert np.abs(read.values() - stored.values()).max() <= stored.scale


def test_the_reader_of_diagnose_gets_back_each_nodes_readings(api, sink, tmp_path):
    sent = [
        Reading(node, NOW + n, {"vibration": level + n / 100}, 1, n, point)
        for node, point, level in (("a", "drive_end", 4.0), ("b", "non_drive_end", 0.8))
        for n in range(20)
    ]
    commit(sink, *sent[:20])
    commit(sink, *sent[20:])
    (file := tmp_path / "m.csv").write_bytes(api.get("/motors/m/readings?format=csv").content)
    read = [one for block in read_file(file).measurements("m") for one in block.records()]
    assert sorted((one.point, one.time, one.values["vibration"]) for one in read) == [
        (one.point, one.time, one.values["vibration"]) for one in sent
    ]


def test_a_waveform_is_chosen_by_its_point_or_end_and_axis(api, sink):
    places = [(point, axis) for point in ("drive_end", "non_drive_end") for axis in "xyz"]
    store(sink, *(replace(burst(NOW), point=point, axis=axis) for point, axis in places))
    assert [one["axis"] for one in api.get("/motors/m/waveforms?point=NDE").json()["items"]] == [
        "x",
        "y",
        "z",
    ]
    for query in ("point=non_drive_end&axis=Y", "end=non_drive_end&axis=y"):
        shown = api.get(f"/motors/m/spectra?{query}").json()["waveform"]
        assert shown["point"] == shown["end"] == "non_drive_end"
        assert shown["axis"] == "y"


def test_an_uploaded_recording_is_judged_with_a_motors_nameplate(api, sink):
    pump = demo_plant(NOW)[0]
    store(sink, [m for m in pump.advance(NOW) if isinstance(m, Waveform) and m.channel == "vibration"][-1])
    orders = ", ".join(f"{name}={order}" for name, order in vars(pump.motor.orders("drive_end")).items())
    api.put("/motors/m", json={"bearings": {"drive_end": orders}}).raise_for_status()
    judged = api.post(
        "/recordings?motor=m&name=../a.csv", content=api.get("/motors/m/waveform").content
    ).json()
    assert (judged["file"], judged["findings"][0]["fault"]) == ("../a.csv", "bearing_outer_race")
    refused = api.post("/recordings?name=a.csv", content="0.1\n-0.2\n0.3\n").json()
    assert refused["detail"].startswith("a.csv: the file does not hold its sample rate; give it with `rate`")
    assert "--data-binary" in api.post("/recordings", files={"file": b"1"}).json()["detail"]


def test_spectra_show_the_bearings_line_beside_a_healthy_capture_at_the_same_speed(api, sink):
    healthy = [burst(NOW - 4 * HOUR, rpm=900.0), burst(NOW - 3 * HOUR)]
    store(sink, *healthy, burst(NOW - 60, OUTER_RACE_HZ), burst(NOW, OUTER_RACE_HZ))
    api.put("/motors/m", json={"bearings": {"drive_end": "6205"}})
    alarm(sink, "m", "bearing_outer_race")
    spectra = api.get("/motors/m/spectra").json()
    now, before = spectra["curves"]["envelope"], spectra["reference"]["curves"]["envelope"]
    (line,) = (round(line["hz"] / now["step_hz"]) for line in now["lines"] if line["name"] == "outer")
    assert now["values"][line] > 5 * before["values"][line]
    assert spectra["reference"]["waveform"] == api.get("/motors/m/waveforms").json()["items"][1]
    levels = np.array(spectra["spectrogram"]["levels_db"]).mean(axis=1)
    assert levels.argmax() * spectra["spectrogram"]["step_hz"] == pytest.approx(3000, abs=150)

    api.post("/motors/m/relearn")
    assert api.get("/motors/m/spectra").json()["reference"] is None


def test_a_repair_and_the_correlation_leave_out_the_stops(api, sink):
    def hour(start, vibration, speed):
        values = ({"vibration": vibration + n / 1e4, "current": speed / 100 - n / 1e3} for n in range(60))
        return [Reading("m", start + 60 * n, own | {"speed": speed}) for n, own in enumerate(values)]

    store(sink, *hour(NOW - 2 * HOUR, 0, 0), *hour(NOW - HOUR, 6, 1500))
    assert api.get("/motors/m/correlation").json()["vibration"] == {
        "vibration": 1,
        "current": -1,
        "speed": None,
    }
    alarm(sink, "m", "unbalance")
    assert api.get("/alerts/1/repair").status_code == 409
    api.post("/alerts/1/close", json={"verdict": "confirmed"})
    assert api.get("/alerts/1/repair").json()["after"] == {"time": None, "channels": {}}
    store(sink, *hour(NOW + HOUR, 1, 1500), *hour(NOW + 2 * HOUR, 0, 0))
    repair = api.get("/alerts/1/repair").json()
    assert [round(repair[side]["channels"]["vibration"]) for side in ("before", "after")] == [6, 1]


def test_the_report_counts_verdicts_and_hours_without_measurements(api, sink):
    store(
        sink,
        *(Reading("m", NOW - hours * HOUR, {"speed": 1}) for hours in (10, 9, 8, 1)),
        burst(NOW - 2 * HOUR),
    )
    api.put("/motors/unheard", json={})
    for fault in ("overheating", "overload", "unbalance"):
        alarm(sink, "m", fault)
    api.post("/alerts/1/close", json={"verdict": "false_alarm"})
    api.post("/alerts/2/close", json={"verdict": "confirmed"})
    report = api.get("/report").json()
    verdicts = {"confirmed": 1, "false_alarm": 1, "sensor_fault": 0}
    expected = {"alerts": 3, "verdicts": verdicts, "false_alarm_share": 0.5, "coverage": 0.5}
    assert {name: report["total"][name] for name in expected} == expected
    assert [motor["coverage"] for motor in report["motors"]] == [0.5, None]
    assert api.get("/report?motor=m&to=2026-01-01").json()["alerts"] == []


def test_coverage_takes_in_readings_that_are_not_rolled_up_yet(api, sink, clock):
    for time in (NOW - 10, NOW + 10):
        store(sink, Reading("m", time, {"speed": 1}))
    store(sink, burst(NOW + HOUR + 10))
    clock.now += 2 * HOUR + 20
    assert api.get("/report").json()["total"]["coverage"] == 1


def test_an_export_is_read_back_with_the_meanings_that_users_gave(api, sink, tmp_path):
    commit(sink, Reading("a", NOW, {"temperature": 140, "t1": 70, "t2": 80, "w": 0.5, "vibration": 30}))
    commit(sink, Reading("b", NOW + 1, {"temperature": 50, "w": 2}))
    changes = [
        {"unit": "°F"},
        *[{"channel": "bearing_temperature", "point": "nde"}] * 2,
        {"channel": "vibration", "unit": "in/s", "axis": "x"},
        {"role": "recorded"},
    ]
    for series, change in enumerate(changes, 1):
        api.patch(f"/motors/m/series/{series}", json=change).raise_for_status()
    (file := tmp_path / "m.csv").write_bytes(api.get("/motors/m/readings?format=csv").content)
    a, b = (block.records()[0].values for block in read_file(file).measurements("m"))
    assert b == {"temperature": 50, "w": 2}
    with_limits = [
        (m.channel, m.point, m.axis, round(value * m.to_channel_unit[0] + m.to_channel_unit[1], 6))
        for name, value in a.items()
        if (m := meaning_of(name)).quantity
    ]
    assert sorted(with_limits) == [
        ("bearing_temperature", "non_drive_end", None, 70),
        ("bearing_temperature", "non_drive_end", None, 80),
        ("temperature", None, None, 60),
        ("vibration", None, "x", 12.7),
    ]


def test_a_repair_goes_by_the_point_and_axis_of_its_alert(api, sink):
    for start, level in (NOW - HOUR, 6), (NOW + HOUR, 1):
        near, far = {"vibration_x": 7, "vibration_y": level}, {"vibration_y": 9, "temperature": 50}
        commit(sink, *(Reading("a", start + 60 * n, near) for n in range(60)))
        commit(sink, *(Reading("b", start + 60 * n + 1, far) for n in range(59)), point="non_drive_end")
        if level == 6:
            alarm(sink, "m", "unbalance", point="drive_end", axis="y")
            api.post("/alerts/1/close", json={"verdict": "confirmed"})
    repair = api.get("/alerts/1/repair").json()
    assert [repair[side]["channels"]["vibration"] for side in ("before", "after")] == [6, 1]
    assert repair["after"]["channels"]["temperature"] == 50
