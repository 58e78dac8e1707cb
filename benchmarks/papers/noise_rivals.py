"""The networks that the IInception paper sets against its own in noise. Each is a builder for `fit`.

The paper gives a sentence on each, so the widths are ours. All take the 1,024 greys of its image.
"""

import torch
from benchmarks.papers.rivals import Stack
from torch import Tensor, nn

from motorwatch_models.signal.presets import SIDE, Preset
from motorwatch_models.training.architectures import Classifier
from motorwatch_models.training.recipe import Recipe

_SQUEEZE = 4  # Channel attention has this many times fewer hidden units than channels.


class _Residual(nn.Module):
    def __init__(self, path: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.path, self.shortcut = path, shortcut or nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.path(features) + self.shortcut(features))


class _SideBySide(nn.ModuleList):
    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self], dim=1)


class _ChannelAttention(nn.Sequential):
    """This is a squeeze-and-excitation block: it weighs each channel by the means of all."""

    def __init__(self, width: int) -> None:
        hidden = width // _SQUEEZE
        super().__init__(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width), nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        return features * super().forward(features.mean(2))[..., None]


def _along(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    """Return a convolution along a row, with batch normalisation."""
    padding = dilation * (kernel - 1) // 2
    convolution = nn.Conv1d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs))


def _across(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    """Return a convolution across an image, with batch normalisation."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def wdcnn(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    """After Zhang et al. (2017): a first kernel of 64 at stride 16, then four of 3."""
    convolutions = [nn.Conv1d(conditioning.shape[0], 16, 64, 16, 24), nn.Conv1d(16, 32, 3, padding=1)]
    convolutions += [nn.Conv1d(width, 64, 3, padding=1) for width in (32, 64, 64)]
    blocks = [
        nn.Sequential(layer, nn.BatchNorm1d(layer.out_channels), nn.ReLU(), nn.MaxPool1d(2))
        for layer in convolutions
    ]
    return Stack(100, classes, *blocks, nn.Flatten(), nn.Linear(128, 100), nn.BatchNorm1d(100), nn.ReLU())


def res_se(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    """A plain residual block and three dilated ones follow a wide kernel. Each has squeeze and excitation."""
    width, blocks = 32, []
    for dilation in (1, 2, 4, 8):
        first, second = (_along(width, width, 3, dilation=dilation) for _ in range(2))
        path = nn.Sequential(first, nn.ReLU(), second, _ChannelAttention(width))
        blocks += [nn.MaxPool1d(2), _Residual(path)]
    stem = _along(conditioning.shape[0], width, 63, stride=4), nn.ReLU()
    head = nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(width, 64), nn.ReLU()
    return Stack(64, classes, *stem, *blocks, *head)


def resnet18(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    """This is the usual one, with eight residual blocks of 64 to 512 channels, on the grey image."""
    stem = _across(conditioning.shape[0], 64, 7, stride=2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    blocks, before = [], 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // before
        path = nn.Sequential(_across(before, width, 3, stride), nn.ReLU(), _across(width, width, 3))
        blocks.append(_Residual(path, _across(before, width, 1, stride) if stride > 1 else None))
        before = width
    image = nn.Unflatten(2, (SIDE, SIDE))
    return Stack(before, classes, image, *stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def macnn(recipe: Recipe, conditioning: Preset, classes: int) -> Classifier:
    """Each of three layers has kernels of three sizes side by side, and then channel attention."""
    layers, before = [], conditioning.shape[0]
    for each, kernels, stride in ((16, (15, 31, 63), 4), (16, (3, 7, 11), 1), (32, (3, 7, 11), 1)):
        scales = _SideBySide(_along(before, each, kernel, stride) for kernel in kernels)
        before = each * len(kernels)
        layers += [scales, nn.ReLU(), nn.MaxPool1d(4), _ChannelAttention(before)]
    return Stack(before, classes, *layers, nn.AdaptiveAvgPool1d(1), nn.Flatten())


BUILDERS = {"WDCNN": wdcnn, "Res-SE": res_se, "MACNN": macnn, "ResNet18": resnet18}
