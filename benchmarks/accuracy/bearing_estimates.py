"""The error of orders estimated from a bearing's size: `python -m benchmarks.accuracy.bearing_estimates`.

Each row of the catalogue is estimated without any row of its own number, and again without any of its series.
With a folder of data sets, it also counts the damage that a wrong estimate hides.
"""

from dataclasses import astuple
from pathlib import Path
from typing import get_args

import click
import numpy as np
from benchmarks.accuracy.trials import recordings

from motorwatch_core.plant.catalogue import ListedBearing, listed
from motorwatch_core.plant.designations import BearingType
from motorwatch_core.plant.estimates import EstimatedOrders, estimate
from motorwatch_models.assessment import assess
from motorwatch_models.files import Source
from motorwatch_models.networks import Networks

_RIGS = ("cwru", "paderborn", "ottawa", "hit_selfbuilt")
_WRONG_BY = (0.75, 0.92, 1.25)


def errors(row: ListedBearing, without_series: bool = False) -> tuple[float, float]:
    """Return the larger error of the two races' orders, and that of the spin, as shares."""
    left_out = row.designation.number[:-2] if without_series else row.designation.number
    others = [
        (one.designation, one.orders) for one in listed() if not one.designation.number.startswith(left_out)
    ]
    guess, true = estimate(row.designation, others), row.orders
    races = max(abs(guess.bpfo / true.bpfo - 1), abs(guess.bpfi / true.bpfi - 1))
    return races, abs(guess.bsf / true.bsf - 1)


def accused(source: Source, networks: Networks) -> list[bool]:
    """Say whether damage is found with no bearing, and then with each wrong estimate."""
    (end,), measurements = source.nameplate.bearings, source.measurements("file")
    true = source.nameplate.orders(end)
    assert true
    wrong = [
        EstimatedOrders(*(share * order for order in astuple(true)[:3]), true.ftf) for share in _WRONG_BY
    ]
    nameplates = (source.nameplate.model_copy(update={"bearings": {end: one}}) for one in (None, *wrong))
    found = (assess(measurements, nameplate, networks).findings for nameplate in nameplates)
    return [any(one.fault.startswith(("bearing", "impacts")) for one in findings) for findings in found]


def _count_hidden(data: Path) -> None:
    sources = [one for rig in _RIGS for one in recordings(data, rig) if one.nameplate.bearings]
    networks = Networks.shipped()
    found = np.array([accused(source, networks) for source in sources])
    is_damaged = np.array([(source.label or "").startswith("bearing") for source in sources])
    damaged, sound = found[is_damaged], found[~is_damaged]
    click.echo(f"| Orders | Found, of {len(damaged)} | Hidden | Accused, of {len(sound)} sound |")
    for at, name in enumerate(("none", *_WRONG_BY)):
        hidden = damaged[:, 0] & ~damaged[:, at]
        click.echo(f"| {name} | {damaged[:, at].sum()} | {hidden.sum()} | {sound[:, at].sum()} |")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path), required=False)
def main(data: Path | None) -> None:
    click.echo(
        "| Type | Rows | Within 2% | Races: median, 90%, worst | Spin: median, worst | Without series |"
    )
    for kind in get_args(BearingType):
        rows = [row for row in listed() if row.designation.type == kind]
        races, spin = np.array([errors(row) for row in rows]).T
        far = np.array([errors(row, without_series=True)[0] for row in rows])
        click.echo(
            f"| {kind} | {len(races)} | {np.mean(races <= 0.02):.0%} | {np.median(races):.1%}, "
            f"{np.quantile(races, 0.9):.1%}, {races.max():.1%} | {np.median(spin):.1%}, {spin.max():.1%} | "
            f"{np.median(far):.1%}, {far.max():.1%} |"
        )
    if data:
        _count_hidden(data)


if __name__ == "__main__":
    main()
