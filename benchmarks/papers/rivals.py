"""The networks that the CNN-LSTM paper compares its own with, and the IInception paper's ablations.

Each is a builder for `classifier.fit`, so that all get the same examples, noise and schedule.
"""

from torch import Tensor, nn

from motorwatch_models.signal.presets import SIDE, Preset
from motorwatch_models.training.architectures import (
    Cbam,
    Classifier,
    CnnLstm,
    IInceptionCbamIBiGru,
    ResidualIInception,
)
from motorwatch_models.training.recipe import Recipe


class Stack(Classifier):
    def __init__(self, width: int, classes: int, *layers: nn.Module) -> None:
        super().__init__()
        self.layers, self.last = nn.Sequential(*layers), nn.Linear(width, classes)

    def features(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs)


class _MeanState(nn.LSTM):
    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs.transpose(1, 2))[0].mean(1)


def cnn(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    """The CNN-LSTM without its LSTM."""
    convolutions = CnnLstm(conditioning.shape[0], classes).convolutions
    return _dense(recipe, 128, classes, convolutions, nn.AdaptiveAvgPool1d(1), nn.Flatten())


def lstm(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    """The CNN-LSTM without its convolutions."""
    return _dense(recipe, 100, classes, _MeanState(conditioning.shape[0], 100, batch_first=True))


def mlp(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    rows, length = conditioning.shape
    return _dense(recipe, 256, classes, nn.Flatten(), nn.Linear(rows * length, 256), nn.ReLU())


def _dense(recipe: Recipe, width: int, classes: int, *layers: nn.Module) -> Classifier:
    return Stack(64, classes, *layers, nn.Dropout(recipe.dropout), nn.Linear(width, 64), nn.ReLU())


def _plain_convolution(inputs: int, outputs: int, kernel: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def ablated(without: tuple[str, ...], recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    """`without` names modules, or the paper's two improvements: "normalisation" (with ReLU) and "dropout"."""
    network = IInceptionCbamIBiGru(classes, dropout=0 if "dropout" in without else recipe.dropout)
    for at, layer in enumerate(network.convolutions):
        if isinstance(layer, ResidualIInception) and "normalisation" in without:
            network.convolutions[at] = ResidualIInception(16, _plain_convolution)
        if {ResidualIInception: "IInception", Cbam: "CBAM"}.get(type(layer)) in without:
            network.convolutions[at] = nn.Identity()
    if "IBiGRU" in without:
        image = nn.Unflatten(2, (SIDE, SIDE))
        return Stack(16 * 16 * 8, classes, image, network.convolutions, nn.Flatten(), network.dropout)
    return network
