from pathlib import Path
from typing import Any

import click

from motorwatch.server_options import HTTP_PORT, LOOPBACK
from motorwatch.training_options import check_installed


@click.command()
@click.option("--api", metavar="URL", default=f"http://{LOOPBACK}:{HTTP_PORT}", help="`serve` or `cloud`.")
@click.option("--token", "--admin-token", "token", help="An admin token.")
@click.option(
    "--job",
    type=click.Choice(["bearings", "waveform_classes", "reading_classes"]),
    default="bearings",
    help="Which model to replace.",
)
@click.option(
    "--manifest",
    "manifests",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Labelled recordings of your own, beside the closed alerts. May be given several times.",
)
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    default="runs",
    help="Keeps the new model, and steps that next month's run need not repeat.",
)
@click.option("--simulated", type=click.IntRange(min=10), help="For the job `bearings`, as for `train`.")
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option("--promote/--no-promote", default=True, help="Put a model that wins in force.")
def command(api: str, token: str | None, **plan: Any) -> None:
    """Learn from closed alerts, and put the new model in force if it beats the present one.

    It exits 0 whether or not the model is promoted, also when there is too little data.
    """
    check_installed("torch")
    from motorwatch_edge.nodes.api_client import ApiClient
    from motorwatch_models.training.retraining import Plan, retrain

    retrain(ApiClient(api, token), Plan(**plan), click.echo)
