"""Which spectrum an alert's page shows, and which lines it marks there."""

import json
import re

import numpy as np
import pytest
from msgspec.structs import replace
from tests.cloud.alerts.watched import WatchedMotor
from tests.cloud.plant import NOW, alarm, browser, burst, store
from tests.running import TOKEN

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.finding import Figure

GEARBOX = {"rated_rpm": 1500, "train": [{"kind": "gear", "to": "output", "teeth": [23, 71]}]}
AT_THE_DRIVE_END = {"channel": "vibration", "point": "drive_end"}


@pytest.fixture
def database_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path}/test.db"


def plots(api, link="/alerts/1"):
    """Return the names of the lines that each plot marks, by its title."""
    with browser(api, TOKEN) as client:
        found = re.findall(r"aria-label=\"([^\"]+)\" data-figure='([^']+)'", client.get(link).text)
    return {
        title: [line["name"] for line in json.loads(figure)["layout"].get("meta", {}).get("lines", [])]
        for title, figure in found
    }


def captures(signal, rate_hz=12_800.0, seconds=2):
    times = np.arange(int(seconds * rate_hz)) / rate_hz
    for at in range(4):
        noise = np.random.default_rng(at).normal(0, 0.03, len(times)) + 0.02 * np.sin(2 * np.pi * 25 * times)
        values = noise + signal(times)
        yield Waveform.from_values("m", NOW + 600 * (at - 3), "vibration", "g", rate_hz, values, 1500.0)


def test_a_cracked_tooth_is_shown_in_the_envelope_at_its_wheels_rate(api, database):
    api.put("/motors/m", json=GEARBOX)
    period_s = 71 / 23 / 25
    knocks = captures(lambda times: 6 * np.exp(-900 * (times % period_s)) * np.sin(2 * np.pi * 3000 * times))
    WatchedMotor(database).send(list(knocks))
    (alert,) = api.get("/alerts", params={"fault": "gear"}).json()["items"]
    labels = plots(api, f"/alerts/{alert['id']}")["Envelope spectrum"]
    assert any(label.startswith("output shaft speed") for label in labels)


def test_a_hiss_is_shown_in_the_spectrum_and_by_the_course_of_the_high_band(api, database):
    hiss = captures(lambda times: np.diff(np.random.default_rng(9).normal(0, 2.2, len(times) + 1)))
    assert WatchedMotor(database).send(list(hiss)) == [("lubrication", "active")]
    assert list(plots(api))[:2] == ["Spectrum", "High band noise"]


def test_the_accused_bearing_is_marked_although_the_sensor_sits_at_another(api, sink):
    api.put("/motors/m", json={"bearings": {"drive_end": "6205", "non_drive_end": "NU314"}})
    store(sink, burst(NOW))
    assert not any("non-drive" in label for label in plots(api, "/motors/m/waveforms")["Envelope spectrum"])
    accused = {"component": "non_drive_end_bearing", "lines_hz": (190.0,)}
    alarm(sink, "m", "bearing_inner_race", **accused, **AT_THE_DRIVE_END)
    for link in "/alerts/1", "/motors/m/waveforms":
        assert "non-drive end bearing inner race" in plots(api, link)["Envelope spectrum"]


@pytest.mark.parametrize(
    ("fault", "evidence", "title"),
    [
        ("gear", {"lines_hz": (575.0,)}, "Spectrum"),
        ("vane_pass", {"lines_hz": (225.0,)}, "Velocity spectrum"),
        ("vane_pass", {"lines_hz": (1200.0,)}, "Spectrum"),
        ("anomaly", {"figures": (Figure("vibration above 4 kHz", 20, "dB"),)}, "Spectrum"),
        ("anomaly", {"figures": (Figure("vibration", 3, "mm/s"),)}, None),
    ],
)
def test_a_fault_is_shown_in_a_spectrum_that_holds_its_evidence(api, sink, fault, evidence, title):
    store(sink, replace(burst(NOW), point="drive_end"))
    alarm(sink, "m", fault, **evidence, **AT_THE_DRIVE_END)
    assert next((name for name in plots(api) if "pectrum" in name), None) == title
