"""From training to an alert, with the servers as processes."""

import json

import numpy as np
import pytest
from tests import needs
from tests.cloud.plant import burst
from tests.models.variants import variant
from tests.running import Peer, Served, eventually
from tests.services import Cable

from motorwatch_cloud.analysis.waveform_files import as_wav
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.protocol import wire
from motorwatch_models.files import read_manifest

NOW = 1.8e9
RATE_HZ = 4000


def captures(motor, damaged, first, channels=("vibration",)):
    """Four rounds from a machine that hums, and that rattles at 37 Hz if it is damaged."""
    rng, seconds = np.random.default_rng([first, *motor.encode()]), np.arange(2400) / RATE_HZ
    for number in range(first, first + 4):
        for channel in channels:
            hum, rattle = (np.sin(2 * np.pi * hz * seconds + rng.uniform(0, 7)) for hz in (25, 37))
            signal = 0.002 * (hum + rng.normal(0, 1, len(seconds)) + damaged * 20 * rattle**9)
            yield Waveform.from_values(motor, NOW + 600 * number, channel, "", RATE_HZ, signal, 1500.0)


def manifest(folder, channels):
    lines = ["file,label,unit_id,quantity"]
    for motor, label in zip("abcd", ["healthy", "rattle"] * 2, strict=True):
        for at, waveform in enumerate(captures(motor, label == "rattle", 0, channels)):
            (folder / f"{motor}{at}.wav").write_bytes(as_wav(waveform))
            lines.append(f"{motor}{at}.wav,{label},{motor},{waveform.channel}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return read_manifest(folder / "manifest.csv")


@pytest.mark.parametrize(
    ("network", "preset", "channels", "length"),
    [
        pytest.param("iinception", "grey-image", ("vibration",), None, marks=pytest.mark.thorough),
        ("cnn-lstm", "low-pass", ("vibration", "acoustic"), 128),
    ],
)
def test_a_model_with_a_papers_preset_is_uploaded_and_raises_an_alert(
    serve, tmp_path, network, preset, channels, length
):
    needs.module("torch", "train")
    from motorwatch_models.training import classifier, datasets
    from motorwatch_models.training.recipe import Recipe

    examples = datasets.examples(manifest(tmp_path, channels), preset, length=length)
    trained = classifier.train(
        Recipe(network, (16, 16), epochs=3, learning_rate=0.02, batch=4, epoch_size=64), examples
    )
    classifier.export(trained, tmp_path / "model.onnx")
    server = serve()
    model = server.api.post("/models", content=(tmp_path / "model.onnx").read_bytes()).json()
    for motor in ("damaged", "sound"):
        server.api.put(f"/motors/{motor}", json={})
    server.api.post(f"/models/{model['id']}/assign", json={"motors": ["damaged", "sound"]}).raise_for_status()
    with Peer(server.mqtt_port, "admin", server.token) as node:
        for motor in ("sound", "unassigned", "damaged"):
            for waveform in captures(motor, motor != "sound", 10, channels):
                node.publish(f"{motor}/waveform", wire.encode_waveform(waveform))
    eventually(lambda: len(server.items("/motors/damaged/waveforms")) == 4 * len(channels))
    (alert,) = server.items("/alerts")
    assert alert["motor"] == "damaged"
    assert alert["evidence"]["model"] == model["version"]
    assert "'rattle'" in alert["evidence"]["summary"]


def test_a_model_reaches_a_running_edge_outlasts_a_restart_alone_and_is_rolled_back(started, tmp_path):
    centre = started(Served(None, "--database", f"sqlite:///{tmp_path}/cloud.db", command="cloud"))
    cable = started(Cable(centre.url))
    box = started(Served(tmp_path / "box", "--cloud", cable.url, command="edge"))

    def judge_of(motor):
        with Peer(box.mqtt_port, "admin", box.token) as node:
            node.subscribe(f"{motor}/findings")
            for at in range(3):
                node.publish(f"{motor}/waveform", wire.encode_waveform(burst(NOW + at, impacts_hz=89.6)))
            findings = eventually(lambda: json.loads(node.next().payload)["findings"])
            return findings[0]["evidence"]["model"]

    shipped = judge_of("first")
    model = centre.api.post("/models", content=variant("own")[1]).json()
    centre.api.post(f"/models/{model['id']}/assign", json={"motors": "all"})
    assert judge_of("second") == model["version"] != shipped
    cable.pull()
    box.kill()
    box.start()
    assert judge_of("third") == model["version"]
    centre.api.post(f"/models/{model['id']}/rollback")
    cable.plug()
    eventually(lambda: len(centre.items("/alerts")) == 3)
    assert judge_of("fourth") == shipped
    assert centre.items("/alerts", motor="third")[0]["evidence"]["model"] == model["version"]
