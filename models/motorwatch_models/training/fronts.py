"""Fits either network to any preset, with a first layer that brings the input into the network's shape."""

import torch
from torch import Tensor, nn

from motorwatch_models.signal.presets import PIXELS, SIDE, Preset, SignalWindows
from motorwatch_models.training.architectures import Classifier, CnnLstm, IInceptionCbamIBiGru
from motorwatch_models.training.recipe import Recipe

_SHORTEST = 8  # A sequence that still has two steps after the convolutions and the pooling.
_FILTERS, _TAPS = 128, 255  # At 12 kHz, a filter spans two or three impacts of a bearing fault.
_STRETCHES = PIXELS // _FILTERS // 2


class Fronted(Classifier):
    """A network, behind a layer that brings the input into the shape that it takes."""

    def __init__(self, front: nn.Module, network: Classifier) -> None:
        super().__init__()
        self.front, self.network, self.last = front, network, network.last

    def features(self, inputs: Tensor) -> Tensor:
        return self.network.features(self.front(inputs))


class _Folded(nn.Module):
    """A long row as a sequence of 32 steps, each with a stretch of the row as its channels."""

    def forward(self, rows: Tensor) -> Tensor:
        return torch.unflatten(rows, 2, (SIDE, SIDE)).transpose(2, 3).flatten(1, 2)


class _FilterBank(nn.Module):
    """Learned filters, each one's mean and peak response in each quarter of the window as a row of pixels.

    Unlike a spectrum it can match the shape of an impact, which counts in heavy noise.
    """

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.filters = nn.Sequential(
            nn.Conv1d(rows, _FILTERS, _TAPS, padding=_TAPS // 2, bias=False), nn.BatchNorm1d(_FILTERS)
        )
        self.normalise = nn.BatchNorm1d(_FILTERS * 2)

    def forward(self, windows: Tensor) -> Tensor:
        size = windows.shape[2] // _STRETCHES
        responses = torch.unflatten(self.filters(windows)[..., : size * _STRETCHES].abs(), 2, (-1, size))
        pixels: Tensor = self.normalise(torch.cat([responses.mean(3), responses.amax(3)], dim=1))
        return pixels.reshape(-1, 1, PIXELS)


def _spread(shape: tuple[int, int], rows: int, length: int) -> nn.Module:
    """A learned mix of all the values, for an input that is neither an image nor a long sequence."""
    return nn.Sequential(
        nn.Flatten(), nn.Linear(shape[0] * shape[1], rows * length), nn.Unflatten(1, (rows, length))
    )


def build(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    rows, length = conditioning.shape
    preset = conditioning.preset if isinstance(conditioning, SignalWindows) else "readings"
    as_image = recipe.network == "iinception"
    front: nn.Module = nn.Identity()
    if preset == "filter-bank":
        front, rows = nn.Sequential(_FilterBank(rows), _Folded()), SIDE
    elif preset == "spectrum":
        front, rows = _Folded(), rows * SIDE
    elif as_image and length == PIXELS:
        rows *= SIDE
    elif as_image or length < _SHORTEST:
        rows = SIDE if as_image else _SHORTEST
        front = _spread(conditioning.shape, rows, rows)
    if as_image:
        hidden = recipe.hidden or (128, 32)
        return Fronted(front, IInceptionCbamIBiGru(classes, 16, hidden, recipe.dropout, rows // SIDE))
    return Fronted(front, CnnLstm(rows, classes, recipe.hidden or (100, 64), recipe.dropout, whole=True))
