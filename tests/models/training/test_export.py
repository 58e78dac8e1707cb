import numpy as np
import pytest
from tests import needs

from motorwatch_models.networks import ModelCard, Network
from motorwatch_models.signal.presets import Sensor, SignalWindows
from motorwatch_models.training.recipe import Recipe


@pytest.mark.parametrize(
    ("name", "preset", "length"), [("cnn-lstm", "low-pass", 16), ("iinception", "filter-bank", 130)]
)
def test_onnx_agrees_with_pytorch_at_batch_1_and_5(tmp_path, name, preset, length):
    needs.module("torch", "train")
    import torch

    from motorwatch_models.training.fitting import export
    from motorwatch_models.training.fronts import build

    torch.manual_seed(0)
    settings = SignalWindows(preset, (Sensor("current", "A", 3),), 1000.0, length)
    network, card = build(Recipe(name), settings, 2), ModelCard(name, ["a", "location"], settings, ["noise"])
    with torch.no_grad():
        for weight in network.parameters():  # Fresh weights are so small that any input gives much the same.
            weight *= 2
        network(torch.randn(16, *settings.shape))  # Gives batch normalisation running statistics.
    export(network, settings.shape, card, tmp_path / "model.onnx")
    exported = Network(tmp_path / "model.onnx")
    assert exported.card == card
    assert b"architectures.py" not in (tmp_path / "model.onnx").read_bytes()
    for batch in (1, 5):
        inputs = torch.randn(batch, *settings.shape)
        with torch.no_grad():
            logits, features = network(inputs).numpy(), network.features(inputs).numpy()
        assert np.abs(exported.logits(inputs.numpy()) - logits).max() < 1e-3
        assert np.abs(exported.features(inputs.numpy()) - features).max() < 1e-3
    assert np.ptp(logits, axis=0).min() > 1e-2
