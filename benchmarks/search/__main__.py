"""Measures the figures in docs/tuning.md: `python -m benchmarks.search functions`, or `network DATA`.

Each search is kept in the work folder, so a stopped run goes on where it was.
"""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import click
import numpy as np
from benchmarks.search import functions
from benchmarks.search.methods import METHODS
from scipy.stats import mannwhitneyu

Search = Callable[[str, int], list[float]]  # Of a method and a seed.

work_option = click.option("--work", type=click.Path(path_type=Path), default="runs")


def kept(folder: Path, search: Search, method: str, seed: int) -> list[float]:
    path = folder / f"{method} {seed}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(search(method, seed)))
        path.with_suffix(".part").replace(path)
    return json.loads(path.read_text())


def row(cells: Iterable[str]) -> None:
    click.echo(f"| {' | '.join(cells)} |")


@click.group()
def main() -> None:
    pass


@main.command("functions")
@work_option
@click.option("--seeds", default=15)
def on_functions(work: Path, seeds: int) -> None:
    """The median least cost, and the chance of INFO's lead over random search if it had none."""
    for (budget, shifted), name in product(((200, True), (200, False), (50, True)), functions.FUNCTIONS):
        title = f"{budget} calls, {'shifted' if shifted else 'centred'}"
        if name == next(iter(functions.FUNCTIONS)):
            row([title, *METHODS, "p, INFO and random"])
        run = partial(kept, work / "search" / title / name, partial(functions.costs, name, shifted, budget))
        least = {method: [min(run(method, seed)) for seed in range(seeds)] for method in METHODS}
        chance = mannwhitneyu(least["INFO"], least["random"]).pvalue
        row([name, *(f"{np.median(costs):.3g}" for costs in least.values()), f"{chance:.1g}"])


@main.command("network")
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@work_option
@click.option("--seeds", default=3)
@click.option("--jobs", default=1, help="Searches at once.")
@click.option("--method", "methods", type=click.Choice(list(METHODS)), multiple=True, default=list(METHODS))
def on_network(data: Path, work: Path, seeds: int, jobs: int, methods: tuple[str, ...]) -> None:
    """The accuracy of each search's best trial: the mean over the seeds, with the least and the most."""
    from benchmarks.search import network

    with ProcessPoolExecutor(jobs) as pool:
        runs = {
            (method, seed): pool.submit(network.trials, data, work, method, seed)
            for seed, method in product(range(seeds), methods)
        }
    row(["Accuracy, %", "Validation", "Test", "Test, the median trial"])
    for method in methods:
        searches = [runs[method, seed].result() for seed in range(seeds)]
        best = [min(trials, key=lambda trial: trial["cost"]) for trials in searches]
        columns = [[trial[name] for trial in best] for name in ("validation", "test")]
        columns.append([np.median([trial["test"] for trial in trials]) for trials in searches])
        shown = 100 * np.array(columns)
        row([method, *(f"{each.mean():.1f} ({each.min():.1f} to {each.max():.1f})" for each in shown)])


if __name__ == "__main__":
    main()
