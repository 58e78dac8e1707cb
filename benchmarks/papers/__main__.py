"""Measures the figures in docs/papers.md: `python -m benchmarks.papers DATA`.

Each run adds a line to a file in the work folder, so a stopped benchmark goes on where it was.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import Pool
from pathlib import Path
from statistics import mean

import click
from benchmarks.papers import cwru, kelm, noise_rivals, ottawa, rivals

Check = Callable[..., dict[str, float]]
SNRS_DB = (2, 0, -2, -6, -10)
ABLATED_DB = -6
ABLATIONS = (
    ("IInception",),
    ("CBAM",),
    ("IBiGRU",),
    ("CBAM", "IBiGRU"),
    ("normalisation",),
    ("dropout",),
    ("normalisation", "dropout"),
)


def cwru_checks(data: Path) -> Iterator[tuple[str, Check]]:
    in_time = partial(cwru.in_time, data)
    yield "cwru at random", partial(cwru.at_random, data, False)
    yield "cwru at random, whole", partial(cwru.at_random, data, True)
    yield "cwru in time", partial(in_time, "grey-image", None, cwru.PAPER, False)
    fresh = replace(cwru.PAPER, learning_rate=3e-3)
    for snr_db in SNRS_DB[::-1]:
        name, recipe = f"cwru {snr_db} dB", replace(fresh, epochs=80 if snr_db == -10 else 30)
        yield f"{name}, grey-image, fixed noise", partial(in_time, "grey-image", snr_db, cwru.PAPER, False)
        for preset in ("filter-bank", "grey-image", "spectrum"):
            yield f"{name}, {preset}", partial(in_time, preset, snr_db, recipe, True)
        yield f"{name}, KELM", partial(kelm.in_time, data, snr_db)
        for rival, builder in noise_rivals.BUILDERS.items():
            yield f"{name}, {rival}", partial(in_time, "grey-image", snr_db, recipe, True, builder)
        yield (
            f"{name}, CNN-LSTM",
            partial(in_time, "grey-image", snr_db, replace(recipe, network="cnn-lstm"), True),
        )
    for without in ABLATIONS:
        check = partial(in_time, "grey-image", ABLATED_DB, fresh, True, partial(rivals.ablated, without))
        yield f"cwru {ABLATED_DB} dB, without {' and '.join(without)}", check


def ottawa_checks(data: Path) -> Iterator[tuple[str, Check]]:
    for load, classes in product(ottawa.LOADS, (2, 8)):
        name, task = f"ottawa from {load}, {classes} classes", ottawa.Task(two_way=classes == 2)
        yield f"{name}, CNN-LSTM", partial(ottawa.network, data, load, task)
        for rival in (rivals.cnn, rivals.lstm, rivals.mlp):
            yield f"{name}, {rival.__name__.upper()}", partial(ottawa.network, data, load, task, rival)
        yield f"{name}, SVM", partial(ottawa.svm, data, load, task, False)
        yield f"{name}, SVM on levels", partial(ottawa.svm, data, load, task, True)
    attempts = {
        "long window": ottawa.Task(length=2048),
        "shaft sensor": ottawa.Task(sensor="shaft"),
        "varied": ottawa.Task(varied=True),
        "spectrum": ottawa.Task(preset="spectrum"),
    }
    for load, (name, task) in product(ottawa.LOADS, attempts.items()):
        yield f"ottawa from {load}, 8 classes, {name}", partial(ottawa.network, data, load, task)


def run(job: tuple[str, int, Check]) -> dict[str, object]:
    name, seed, check = job
    return {"check": name, "seed": seed} | check(seed=seed)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--work", type=click.Path(path_type=Path), default="runs")
@click.option("--only", multiple=True, help="Run the checks whose name holds all of these words.")
@click.option("--seeds", default=3, help="How many, from 0 up.")
@click.option("--jobs", default=1, help="Runs at a time.")
def main(data: Path, work: Path, only: tuple[str, ...], seeds: int, jobs: int) -> None:
    every = dict([*cwru_checks(data), *ottawa_checks(data)])
    checks = {name: check for name, check in every.items() if all(word in name for word in only)}
    work.mkdir(parents=True, exist_ok=True)
    with (work / "papers.jsonl").open("a+") as log, Pool(jobs) as pool:
        log.seek(0)
        results = [json.loads(line) for line in log]
        done = {(result["check"], result["seed"]) for result in results}
        due = [
            (name, seed, checks[name]) for seed in range(seeds) for name in checks if (name, seed) not in done
        ]
        for result in pool.imap_unordered(run, due):
            results.append(result)
            print(json.dumps(result), file=log, flush=True)
    for name in checks:
        own = [result for result in results if result["check"] == name]
        shares = [result["accuracy"] for result in own]
        validation = mean(result["validation"] for result in own)
        spread = f"{min(shares):.1%} to {max(shares):.1%}"
        click.echo(
            f"{name}: {mean(shares):.1%} ({spread} over {len(own)} seeds; validation {validation:.1%})"
        )


if __name__ == "__main__":
    main()
