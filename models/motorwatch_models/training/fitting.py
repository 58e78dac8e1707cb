"""The training loop, and export to ONNX."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn
from tqdm import tqdm

from motorwatch_models.files.source import naming
from motorwatch_models.networks import METADATA_KEY, ModelCard
from motorwatch_models.training.architectures import Classifier
from motorwatch_models.training.cache import Arrays

Loss = Callable[[nn.Module, Tensor, Tensor], Tensor]


def seed_torch(seed: int) -> None:
    torch.set_num_threads(1)  # Batches are small, and on a busy machine more threads wait for each other.
    torch.manual_seed(seed)


class Descent:
    """AdamW on a one-cycle schedule."""

    def __init__(self, network: nn.Module, rate: float, steps: int) -> None:
        self._weights = list(network.parameters())
        self._optimiser = torch.optim.AdamW(self._weights, weight_decay=0.02)
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(self._optimiser, rate, steps, pct_start=0.15)

    @property
    def rate(self) -> float:
        return float(self._schedule.get_last_lr()[0])

    def step(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimiser.step()
        self._schedule.step()


def fit(
    network: nn.Module, examples: Arrays, loss: Loss, epochs: int, rate: float, batch: int, seed: int
) -> Arrays:
    """Train in place on examples that are already inputs, and return the weights."""
    seed_torch(seed)
    inputs, targets = torch.from_numpy(examples["inputs"]), torch.from_numpy(examples["targets"])
    orders = [torch.randperm(len(inputs)) for _ in range(epochs)]
    batches = [order[at : at + batch] for order in orders for at in range(0, len(inputs) - 1, batch)]
    descent = Descent(network, rate, len(batches))
    network.train()
    for rows in tqdm(batches, "training", disable=None, leave=False):
        descent.step(loss(network, inputs[rows].float(), targets[rows]))
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def cross_entropy(network: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(network(inputs), targets)


def load(network: nn.Module, weights: Arrays) -> None:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})


def check_writable(path: Path) -> None:
    """Before the training, and not after it."""
    with naming(str(path)):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


class _Outputs(nn.Module):
    def __init__(self, network: Classifier) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        features = self.network.features(inputs)
        return self.network.last(features), features


def export(network: Classifier, shape: tuple[int, ...], card: ModelCard, path: Path) -> None:
    """One file with the weights and the card, for any batch size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Outputs(network).eval(),
            (torch.zeros(2, *shape),),  # An example batch of 1 would freeze that axis.
            input_names=["input"],
            output_names=["logits", "features"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the training machine.
    program.model.graph.metadata_props.clear()
    program.model.metadata_props[METADATA_KEY] = msgspec.json.encode(card).decode()
    partial = path.with_name(f"{path.name}.part")  # A model that is in use is never half replaced.
    partial.write_bytes(program.model_proto.SerializeToString())
    partial.replace(path)
