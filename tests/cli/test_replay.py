import csv

import numpy as np
import pytest
import soundfile
from tests import needs
from tests.running import motorwatch


def test_a_failing_bearing_raises_its_alert_in_time_and_not_before(serve, mosquitto, tmp_path):
    """Every third capture is sent. The accuracy benchmark judges them all."""
    folder, manifest = needs.data("ims").resolve(), tmp_path / "manifest.csv"
    with (folder / "manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["unit_id"] == "ims_bearing_1"]
    times = [row["time"] for row in rows]
    with manifest.open("w") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(row | {"file": folder / row["file"]} for row in rows[::3])
    server = serve("--broker", mosquitto.url)
    where = "--broker", mosquitto.url, "--api", server.url
    result = motorwatch("replay", "--manifest", manifest, "--unit-id", "ims_bearing_1", *where)
    assert result.returncode == 0, result.stderr

    assert len(server.items("/motors/ims_bearing_1/waveforms")) == len(rows[::3])
    bearing = [alert for alert in server.items("/alerts") if alert["fault"].startswith("bearing")]
    assert [(a["fault"], times.index(a["raised_at"])) for a in bearing if a["raised_at"] < times[520]] == []
    first = min((a for a in bearing if a["fault"] == "bearing_outer_race"), key=lambda a: a["raised_at"])
    assert first["raised_at"] < times[700]
    assert first["evidence"]["figures"]
    assert first["advice"]


def test_files_replay_to_the_embedded_broker_and_keep_the_rest_of_the_nameplate(serve, tmp_path):
    server = serve()
    server.api.put("/motors/fan", json={"name": "Exhaust fan"})
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 8000)
    (tmp_path / "b.csv").write_text("time,temperature\n2026-03-01T10:00:00Z,60\n2026-03-01T10:00:01Z,61\n")
    where = "--broker", server.broker, "--api", server.url, "--motor", "fan"
    result = motorwatch("replay", tmp_path / "a.wav", tmp_path / "b.csv", "--bearing", "6205", *where)
    assert result.returncode == 0, result.stderr

    motor = server.api.get("/motors/fan").json()
    assert motor["name"] == "Exhaust fan"
    assert motor["bearings"]["drive_end"]["bpfo"] == pytest.approx(3.585, abs=0.001)
    assert [reading["temperature"] for reading in server.items("/motors/fan/readings")] == [60, 61]
    assert [waveform["sample_count"] for waveform in server.items("/motors/fan/waveforms")] == [8000]


def test_a_simulated_fault_raises_its_alert(serve):
    server = serve()
    where = "--broker", server.broker, "--api", server.url
    result = motorwatch("simulate", "--fault", "bearing_inner_race", "--no-live", *where)
    assert result.returncode == 0, result.stderr
    assert "bearing_inner_race" in {alert["fault"] for alert in server.items("/alerts", motor="simulated")}


def test_a_simulated_train_is_entered_and_its_fault_alerts_with_its_part(serve):
    server = serve()
    fault = "--machine", "fan", "--fault", "bearing_outer_race", "--fault-point", "fan_inboard"
    short = "--hours", 6, "--interval", 60, "--no-live", "--seed", 1  # It has no neighbour to learn.
    result = motorwatch("simulate", *fault, *short, "--broker", server.broker, "--api", server.url)
    assert result.returncode == 0, result.stderr
    (motor,) = server.items("/motors")
    assert [part["kind"] for part in motor["train"]] == ["belt", "fan", "bearing"]
    (alert,) = server.items("/alerts", state="open")
    assert alert["fault"] == "bearing_outer_race"
    assert alert["component"] == "fan_bearing"


def test_a_unit_with_several_points_is_one_motor_with_both_bearings(serve, tmp_path):
    server = serve()
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, (8000, 2)), 8000)
    (tmp_path / "m.csv").write_text(
        "file,unit_id,point,axis,bearing\na.wav,fan,DE,x y,6309\na.wav,fan,NDE,H A,6205\n"
    )
    result = motorwatch(
        "replay", "--manifest", tmp_path / "m.csv", "--broker", server.broker, "--api", server.url
    )
    assert result.returncode == 0, result.stderr

    (motor,) = server.items("/motors")
    assert set(motor["bearings"]) == {"drive_end", "non_drive_end"}
    assert sorted((one["point"], one["axis"]) for one in server.items("/motors/fan/waveforms")) == [
        ("drive_end", "x"),
        ("drive_end", "y"),
        ("non_drive_end", "axial"),
        ("non_drive_end", "horizontal"),
    ]


def test_a_table_replays_with_its_units_and_no_sensor_blends_with_another(serve, tmp_path):
    server = serve()
    rows = [f"2026-03-01T10:00:00Z,{row}" for row in ("0.1,a,DE", "0.2,a,NDE", "0.3,b,DE")]
    (tmp_path / "fan.csv").write_text("\n".join(["time,Vibration X (in/s),node,point", *rows]))
    result = motorwatch("replay", tmp_path / "fan.csv", "--broker", server.broker, "--api", server.url)
    assert "drive_end_2" in result.stdout

    series = server.items("/motors/fan/series")
    assert {(one["channel"], one["axis"], one["unit"]) for one in series} == {("vibration", "x", "in/s")}
    latest = {one["point"]: one["latest"]["value"] for one in series}
    assert latest == {"drive_end": 0.1, "non_drive_end": 0.2, "drive_end_2": 0.3}


@pytest.mark.thorough
def test_a_simulated_fault_at_one_end_alerts_there_and_on_its_axis(serve):
    server = serve()
    fault = "--triaxial", "--fault", "misalignment", "--fault-point", "non_drive_end", "--own-fields"
    result = motorwatch("simulate", *fault, "--no-live", "--broker", server.broker, "--api", server.url)
    assert result.returncode == 0, result.stderr
    alerts = server.items("/alerts", state="open")
    assert [(one["fault"], one["point"], one["axis"]) for one in alerts] == [
        ("misalignment", "non_drive_end", "z")
    ]
