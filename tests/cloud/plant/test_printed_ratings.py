"""Nameplates as they are printed, read alike by an import, a request and a nameplate's file."""

import json

import pytest

from motorwatch_cloud.plant.motor_import import read_motors
from motorwatch_core.errors import InputError
from motorwatch_models.files.nameplate import read_nameplate

HP_KW = 0.7457
READ = [
    *(("rated_power_kw", text, 1.5 * HP_KW) for text in ("1 1/2 hp", "1-1/2 HP", "1½hp", "1 ½ hp", "1,5 hp")),
    ("rated_power_kw", "3/4 hp", 0.75 * HP_KW),
    ("rated_power_kw", "⅓ hp", HP_KW / 3),
    ("rated_power_kw", "750 W", 0.75),
    *(("rated_power_kw", text, 1.5) for text in ("1.500 W", "1,500 W")),
    ("rated_rpm", "1470 tr/min", 1470),
    ("rated_voltage_v", "3 x 400 V", 400),
    ("rated_current_a", "FLA 59", 59),
    ("rated_power_kw", "15 H.P.", 15 * HP_KW),
    *(("rated_power_kw", text, 1.10325) for text in ("1,5 PS", "1.5 CV")),
    *(("rated_power_kw", text, 11) for text in ("11 kW (15 hp)", "15HP/11kW", "11kW-15HP")),
    *(("rated_rpm", text, 1470) for text in ("1.470", "1,470 rpm", "1470 min⁻¹", "1470 min-1", "1470 1/min")),
    *(("rated_voltage_v", text, 400) for text in ("400 VAC", "400V Δ", "3~ 400 V", "400 V ±10%")),
    *(("rated_voltage_v", text, 4160) for text in ("4,160", "4.160 kV")),
    ("rated_current_a", "21.5 Amps", 21.5),
    ("rated_current_a", "1.250", 1.25),
    ("service_factor", "SF 1.15", 1.15),
    *(("insulation_class", text, "F") for text in ("f", "Class F", "155 (F)")),
    ("rated_voltage_v", "6,6 kV", 6600),
    ("rated_current_a", "59 A", 59),
    *(("inverter", text, True) for text in ("ja", "Ja", "oui", "Sí", "x", "WAHR", "yes")),
    *(("inverter", text, False) for text in ("nein", "non", "NÃO", "FALSCH", "false")),
]
ASKED = [
    ("rated_voltage_v", "230/460", "230 or 460"),
    ("rated_voltage_v", "208-230/460 V", "208 V or 230 V or 460 V"),
    ("rated_voltage_v", "400Δ / 690Y", "400 or 690"),
    ("rated_voltage_v", "230V/460V", "230 V or 460 V"),
    ("rated_voltage_v", "230/400 V Δ/Y", "230 V or 400 V"),
    ("rated_power_kw", "11 kW/20 hp", "11 kW or 20 hp"),
    ("rated_rpm", "fast", "not a number"),
    ("rated_current_a", "118/59", "118 or 59"),
    ("rated_current_a", "14,6/8,4 A", "14,6 A or 8,4 A"),
    ("rated_rpm", "1470/1765", "1470 or 1765"),
    ("supply_hz", "50/60 Hz", "50 Hz or 60 Hz"),
    ("rated_power_kw", "7.5/10 hp", "7.5 hp or 10 hp"),
    ("rated_power_kw", "1 1/2", "write hp after it"),
    ("rated_voltage_v", "59 A", "is in A"),
    ("inverter", "vielleicht", "neither yes nor no"),
]


def imported(table):
    found = read_motors(table.encode())
    assert found.errors == []
    return found.motors[0]


def from_file(tmp_path, field, text):
    (file := tmp_path / "plate.json").write_text(json.dumps({field: text}))
    return getattr(read_nameplate(file), field)


@pytest.mark.parametrize(("field", "text", "value"), READ)
def test_a_printed_rating_is_read(tmp_path, field, text, value):
    assert getattr(imported(f'id,{field}\nm,"{text}"').nameplate, field) == pytest.approx(value, abs=1e-6)
    assert from_file(tmp_path, field, text) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(("field", "text", "question"), ASKED)
def test_a_rating_that_is_in_doubt_is_asked_about(tmp_path, field, text, question):
    (error,) = read_motors(f'id,{field}\nm,"{text}"'.encode()).errors
    assert question in error.detail
    with pytest.raises(InputError, match=question):
        from_file(tmp_path, field, text)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_request_is_read_alike(api):
    for field, text, value in READ:
        assert api.put("/motors/m", json={field: text}).json()[field] == pytest.approx(value, abs=1e-6)
    for field, text, question in ASKED:
        assert question in api.patch("/motors/m", json={field: text}).json()["detail"]


@pytest.mark.parametrize("header", ["HP", "Power (hp)", "power_hp"])
def test_a_fraction_takes_its_unit_from_the_header(header):
    assert imported(f"id,{header}\nm,7 1/2").nameplate.rated_power_kw == pytest.approx(7.5 * HP_KW)


@pytest.mark.parametrize(
    ("row", "volts", "amps"),
    [
        ("230/460,118/59,480", 460, 59),
        ("230/460,118/59,230 V", 230, 118),
        ("460/230,118/59,460", 460, 59),
        ("208-230/460,13-12/6,208", 208, 13),
        ("400,21,690", 400, 21),
    ],
)
def test_the_supply_voltage_chooses_among_ratings(row, volts, amps):
    plate = imported(f"id,Volts,Amps,Supply voltage\nm,{row}").nameplate
    assert plate.rated_voltage_v == volts
    assert plate.rated_current_a == amps


@pytest.mark.parametrize("supply", ["575", "", "0", "high"])
def test_a_supply_voltage_that_fits_no_rating_chooses_none(supply):
    errors = read_motors(f"id,Volts,Amps,Supply voltage\nm,230/460,118/59,{supply}".encode()).errors
    assert [error.column for error in errors] == ["Volts", "Amps"]


@pytest.mark.parametrize(
    ("header", "cell", "level"),
    [
        ("vibration warning (in/s pk)", "0.25", 4.490128),
        ("vibration warning", "0.25 in/s pk", 4.490128),
        ("acceleration_peak warning (g pk)", "5", 5),
        ("acceleration_peak warning", "5 g pk", 5),
    ],
)
def test_a_limit_in_a_peak_unit_is_converted_unless_it_is_on_a_peak(header, cell, level):
    assert imported(f"id,{header}\nm,{cell}").nameplate.limits[0].warning == pytest.approx(level)


@pytest.mark.parametrize(
    ("printed", "estimated"),
    [
        *((printed, False) for printed in ("55BC03J30X", "NJ 316", "N 316", "6326")),
        *((printed, True) for printed in ("7310 BECBM", "22216 E", "6209")),
    ],
)
def test_a_printed_bearing_is_known_or_marked_as_estimated(printed, estimated):
    motor = imported(f"id,DE bearing\nm,{printed}")
    assert motor.nameplate.orders("drive_end").estimated == estimated
    assert ["estimated from its size" in warning for warning in motor.warnings] == [True] * estimated
