"""A level in a peak unit becomes an RMS, by the ratio of a sine. A waveform's samples stay as they are."""

import json

import pytest

from motorwatch_core.data.quantities import waveform_unit
from motorwatch_core.data.units import conversion
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.protocol.wire import decode_readings
from motorwatch_models.files import read_file

RMS_MM_S = 25.4 / 2**0.5  # Of one in/s pk.


@pytest.mark.parametrize(
    ("given", "wanted", "factor"),
    [
        *(
            (one, "mm/s", RMS_MM_S)
            for one in ("in/s pk", "IPS Peak", "in/sec (pk)", "in/s 0-pk", "ipspk", "in/s 0-p")
        ),
        *((one, "mm/s", RMS_MM_S / 2) for one in ("in/s pk-pk", "in/s p-p", "ips pp", "in/s peak-to-peak")),
        ("mm/s pk", "mm/s", 0.5**0.5),
        ("m/s² peak", "m/s2", 0.5**0.5),
        ("g pk", "mg", 1000 * 0.5**0.5),
        ("mm/s RMS", "in/s pk", 1 / RMS_MM_S),
    ],
)
def test_a_peak_unit_converts(given, wanted, factor):
    assert conversion(given, wanted) == pytest.approx((factor, 0))


@pytest.mark.parametrize("field", ["vibration_peak", "vibration_pk (mm/s)", "current_a_peak", "voltage_v_pp"])
def test_a_peak_that_is_no_unit_is_not_taken_for_a_level(field):
    assert meaning_of(field).quantity is None


@pytest.mark.parametrize(
    "record",
    [
        {"vibration": "1 in/s pk"},
        {"Vibration (in/s pk)": 1},
        {"vibration_ips_pk": 1},
        {"Vibration X [in/s pk]": 1},
        {"NDE velocity (ips peak)": 1},
        {"vibration_x": "1 ips pk"},
    ],
)
def test_a_message_and_a_table_are_converted_alike(record, tmp_path):
    ((name, value),) = record.items()
    (file := tmp_path / "log.csv").write_text(
        f"time,{name}\n2026-01-01 10:00,{value}\n2026-01-01 10:01,{value}\n"
    )
    (sent,), _ = decode_readings("n", json.dumps(record).encode(), 1.8e9)
    for reading in (sent, read_file(file).measurements("n")[0].records()[0]):
        ((field, level),) = reading.values.items()
        assert meaning_of(field).channel == "vibration"
        assert level * meaning_of(field).to_channel_unit[0] == pytest.approx(RMS_MM_S)


@pytest.mark.parametrize(("label", "unit"), [("g pk", "g"), ("in/s pk", "in/s"), ("mm/s p-p", "mm/s")])
def test_a_waveforms_samples_are_not_scaled(label, unit):
    assert waveform_unit("vibration", label).symbol == unit
