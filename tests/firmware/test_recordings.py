"""Real recordings through the simulated chip, the real driver, Mosquitto and the server."""

import csv

import msgspec
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly
from tests import needs
from tests.models.signals import velocity_rms_mm_s
from tests.running import Peer, eventually

from motorwatch_core.data.units import G_M_S2

PLAYED_HZ = 96_000
# The recording, the accelerometer's clock error, and the faults to be named.
NODES = {
    "outer": ("130_DE_OR007at6_0.wav", 0, {"bearing_outer_race"}),
    "outer-fast": ("130_DE_OR007at6_0.wav", 0.03, {"bearing_outer_race"}),
    "outer-slow": ("130_DE_OR007at6_0.wav", -0.03, {"bearing_outer_race"}),
    "inner-fast": ("105_DE_IR007_0.wav", 0.03, {"bearing_inner_race"}),
    "inner-slow": ("105_DE_IR007_0.wav", -0.03, {"bearing_inner_race"}),
    "healthy-fast": ("97_Normal_0_DE.wav", 0.03, set()),
}
CAPTURES = 4


def load(name, path):
    """Writes the recording as the PC program plays them. Returns the shaft speed and the velocity RMS."""
    folder = needs.data("cwru")
    with (folder / "manifest.csv").open() as manifest:
        row = next(row for row in csv.DictReader(manifest) if row["file"] == name)
    samples, rate_hz = soundfile.read(folder / name)
    acceleration_g = (samples - samples.mean()) * float(row["scale"])
    resample_poly(acceleration_g, PLAYED_HZ // rate_hz, 1).astype("<f4").tofile(path)
    seconds = acceleration_g[: len(samples) // rate_hz * rate_hz].reshape(-1, rate_hz)
    acceleration_m_s2 = seconds * G_M_S2
    return row["rpm"], np.median([velocity_rms_mm_s(second, rate_hz) for second in acceleration_m_s2])


def test_the_right_alert_appears_whatever_the_sensor_clock(pc_node, mosquitto, serve, tmp_path):
    server = serve("--broker", mosquitto.url)
    nodes, expected_mm_s = {}, {}
    for name, (file, clock_error, _) in NODES.items():
        rpm, expected_mm_s[name] = load(file, tmp_path / name)
        server.api.put(f"/motors/{name}", json={"bearings": {"drive_end": "6205"}}).raise_for_status()
        nodes[name] = pc_node(
            "--recording", tmp_path / name, "--rate", PLAYED_HZ, "--rpm", rpm, "--clock-error", clock_error
        )
    with Peer(mosquitto.port) as peer:
        peer.subscribe("+/waveform")
        for name, node in nodes.items():
            node.configure(name, mosquitto.port, pulses_per_turn=1)
        low_band = {name: set() for name in NODES}
        while min(map(len, low_band.values())) < CAPTURES:
            message = peer.next()
            name, header = message.topic.split("/")[2], msgspec.json.decode(message.payload.split(b"\n")[0])
            if header["rate"] < 10_000:
                assert header["rate"] == pytest.approx(26_667 / 4 * (1 + NODES[name][1]), rel=2e-4)
                low_band[name].add(header["seq"])
                peer.publish(f"{name}/command", b'{"command": "capture"}')

    for name, (_, _, faults) in NODES.items():
        eventually(lambda name=name: len(server.items(f"/motors/{name}/waveforms")) >= 2 * CAPTURES)
        readings = server.items(f"/motors/{name}/readings")
        measured_mm_s = np.median([reading["vibration"] for reading in readings])
        assert measured_mm_s == pytest.approx(expected_mm_s[name], rel=0.03), name
        assert {alert["fault"] for alert in server.items("/alerts", motor=name)} == faults, name
    assert not any(reason["count"] for reason in server.items("/rejections"))
