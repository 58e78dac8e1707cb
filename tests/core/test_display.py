"""Numbers and sentences in imperial display."""

import pytest

from motorwatch_core.data import display


@pytest.fixture(autouse=True)
def imperial():
    with display.using("imperial"):
        yield


@pytest.mark.parametrize(
    ("kept", "unit", "shown", "shown_unit"),
    [
        (25.4, "mm/s", 1, "in/s"),
        (25.4, "mm/s pk", 1, "in/s pk"),
        (9.80665, "m/s2", 1, "g"),
        (100, "°C", 212, "°F"),
        (74.57, "kW", 100, "hp"),
        (25.4, "µm", 1, "mils"),
        (254, "mm", 10, "in"),
        (1, "bar", 14.5038, "psi"),
        (100, "kpa", 14.5038, "psi"),
        (1, "m³/h", 4.40287, "gpm"),
        (7, "psi", 7, "psi"),
        (7, "", 7, ""),
    ],
)
def test_a_value_is_shown_converted_and_typed_back(kept, unit, shown, shown_unit):
    assert display.value(kept, unit) == pytest.approx(shown, rel=1e-5)
    assert display.unit(unit) == shown_unit
    assert display.from_imperial(shown, unit) == pytest.approx(kept, rel=1e-5)


def test_a_difference_of_temperatures_takes_no_offset():
    assert display.value(10, "°C", difference=True) == 18


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (
            "It is 5.08 mm/s against a critical limit of 4.5 (zone D, to 200 kW).",
            "It is 0.2 in/s RMS against a critical limit of 0.177 in/s (zone D, to 268 hp).",
        ),
        (
            "It is 110 °C against a limit of 105 (class not given, and it usually reaches 90).",
            "It is 230 °F against a limit of 221 °F (class not given, and it usually reaches 194 °F).",
        ),
        (
            "Temp is 80.25 °C against a baseline of 50, and from 75.5 that is critical.",
            "Temp is 176.4 °F against a baseline of 122 °F, and from 167.9 °F that is critical.",
        ),
        (
            "Temp is -10 °C, and was never under 40 in its baseline: it has stopped.",
            "Temp is 14 °F, and was never under 104 °F in its baseline: it has stopped.",
        ),
        (
            "Pressure of 2 bar is within its limit of 4 (your own) and 1 (your own).",
            "Pressure of 29 psi is within its limit of 58 psi (your own) and 14.5 psi (your own).",
        ),
        ("25.0 Hz (order 1) from 0.25 to 2.54 mm/s.", "25.0 Hz (order 1) from 0.00984 to 0.1 in/s RMS."),
        (
            "Away: temperature 60 °C against 40; current 12 A against 10; vibration 2.54 mm/s against 1.27.",
            "Away: temperature 140 °F against 104 °F; current 12 A against 10; "
            "vibration 0.1 in/s RMS against 0.05 in/s.",
        ),
        (
            "It is 7.102 mm/s against a limit of 7.1 (zone D).",
            "It is 0.2796 in/s RMS against a limit of 0.2795 in/s (zone D).",
        ),
        (
            "It is -20 °C against a low limit of -17.78 (your own).",
            "It is -4 °F against a low limit of 0 °F (your own).",
        ),
        (
            "Gap is 76.2 µm p-p against a limit of 50.8 (your own, for the oven 200 °C).",
            "Gap is 3 mils p-p against a limit of 2 mils (your own, for the oven 200 °C).",
        ),
        ("That counts 2.54 mm/s in the train's lines.", "That counts 0.1 in/s RMS in the train's lines."),
        ("The limits are now 100 and 115 °C.", "The limits are now 212 and 239 °F."),
        ("It rose by 10 °C, then by 5 K.", "It rose by 18 °F, then by 9 °F."),
        ("It is 20 °C above its baseline.", "It is 36 °F above its baseline."),
    ],
)
def test_every_figure_of_a_sentence_is_converted(stored, shown):
    assert display.text(stored) == shown


@pytest.mark.parametrize(
    "sentence",
    [
        "Current is 12 A against a limit of 10.5 (rated 10 A).",
        "Motor pump 11 kW is not being watched.",
        "It shows at the feed to 7.5 kW pump.",
        "Viscosity is 46 mPa·s against a limit of 40 (your own).",
        "Draught is 25 mm H2O against a limit of 20 (your own).",
        "Oil is 3 bar (g) against a limit of 2 (your own).",
        "Shock is 3 m/s^2 against a limit of 2 (your own).",
        "Roughness is 80 nm against a limit of 50 (your own).",
        "Oil is 350 K against a limit of 340 (your own).",
        "It shows on axis x at the 200 mm fan.",
        "The model puts 3 of 4 windows in the class 'over 80 °C'.",
    ],
)
def test_names_and_other_units_stay(sentence):
    assert display.text(sentence) == sentence
