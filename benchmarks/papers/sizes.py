"""Measures each model's size and its time for a window: `python -m benchmarks.papers.sizes DATA`.

Neither depends on what was learned, so the networks are not trained.
"""

import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import torch
from benchmarks.papers import cwru, kelm, noise_rivals
from threadpoolctl import threadpool_limits

from motorwatch_models.training.fronts import build

_RUNS = 200


def show(name: str, numbers: int, judge: Callable[[], object]) -> None:
    times_s = sorted(timeit.repeat(judge, number=1, repeat=_RUNS))
    click.echo(f"{name}: {numbers:,} numbers, {1000 * times_s[_RUNS // 2]:.2f} ms")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    parts, test = cwru.time_split(data, "grey-image", 0, fresh=True)
    shape = test.conditioning, len(test.labels)
    networks = {
        "IInception-CBAM-IBiGRU": build(cwru.PAPER, *shape),
        "CNN-LSTM": build(replace(cwru.PAPER, network="cnn-lstm"), *shape),
    } | {name: builder(cwru.PAPER, *shape) for name, builder in noise_rivals.BUILDERS.items()}
    window = torch.from_numpy(test[:1].inputs()).float()
    torch.set_num_threads(1)
    with threadpool_limits(1), torch.inference_mode():
        for name, network in networks.items():
            show(name, sum(one.numel() for one in network.parameters()), partial(network.eval(), window))
        kept = parts.training.at_most(kelm.WINDOWS)
        machine = kelm.fitted(kelm.greys(kept), kept.targets, gamma=1, ridge=1)
        numbers = machine.X_fit_.size + machine.dual_coef_.size
        show("KELM", numbers, partial(machine.predict, kelm.greys(test[:1])))


if __name__ == "__main__":
    main()
