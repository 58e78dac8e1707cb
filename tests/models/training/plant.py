"""Small labelled data sets, as a user would save them, and models that need no training for them."""

import numpy as np
import soundfile
from tests.models.handmade import linear

from motorwatch_models.files import read_manifest
from motorwatch_models.networks import ModelCard
from motorwatch_models.signal.presets import Sensor, SignalWindows

TONES_HZ = {"healthy": 30, "belt slap": 55, "unbalance": 80}


def manifest(folder, units, seconds=2.0, quantities=("vibration",), tones=TONES_HZ, axes=1):
    """`units` holds, for each recording, its label and its unit."""
    rng, lines = np.random.default_rng(0), ["file,label,unit_id,quantity"]
    times = np.arange(int(2000 * seconds)) / 2000
    for at, (label, unit) in enumerate(units):
        for quantity in quantities:
            signal = np.sin(2 * np.pi * tones[label] * times) + rng.normal(0, 0.3, len(times))
            soundfile.write(folder / f"{at}-{quantity}.wav", np.tile(signal / 4, (axes, 1)).T, 2000)
            lines.append(f"{at}-{quantity}.wav,{label},{unit},{quantity}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return read_manifest(folder / "manifest.csv")


def table(path, rows=200):
    """Laid out as the CNN-LSTM paper's Table 2, whose `Label` is a row number."""
    rng, lines = (
        np.random.default_rng(0),
        ["Label,Vibration,Temperature,Current,Acoustic,Speed,Voltage,Humidity,Condition"],
    )
    for faulty in rng.random(rows) < 0.4:
        values = rng.normal([2, 60, 19, 68, 1470, 390, 56], [0.3, 3, 0.3, 2, 20, 6, 3])
        values += faulty * np.array([2, 10, 2, -3, -30, 5, 0])
        lines.append(
            ",".join(
                [str(len(lines) - 1), *(f"{value:.2f}" for value in values), "Fault" if faulty else "Normal"]
            )
        )
    path.write_text("\n".join(lines))
    return path


def model(settings, labels, weights):
    card = ModelCard("linear", list(labels), settings, [], healthy=["healthy", "idle"])
    return linear(card, weights).SerializeToString()


def listener(tones, channels):
    """Names the class whose tone its last channel hears."""
    weights = np.zeros((len(channels), 1024, len(tones)))
    for at, hz in enumerate(tones.values()):
        weights[-1, round(hz * 2048 / 2000) - 1, at] = 4
    sensors = tuple(Sensor(channel, "") for channel in channels)
    return model(SignalWindows("spectrum", sensors, 2000.0, 2048), tones, weights)
