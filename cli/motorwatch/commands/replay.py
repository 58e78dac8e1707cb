from typing import Any

import click

from motorwatch.node_options import broker_address, node_options
from motorwatch.reading_options import reading_options, sources


@click.command()
@reading_options
@node_options
@click.option("--motor", help="The motor's id. Otherwise each unit id, or else each file, is a motor.")
@click.option("--unit-id", help="Replay only the manifest's rows with this unit id.")
@click.option(
    "--speed",
    type=click.FloatRange(min=0, min_open=True),
    help="Times real time, such as 60 for an hour a minute.  [default: full speed]",
)
def command(
    broker: str,
    api: str,
    token: str | None,
    motor: str | None,
    unit_id: str | None,
    speed: float | None,
    **reading: Any,
) -> None:
    """Publish recordings or tables of readings, as a node would."""
    import time

    from tqdm import tqdm

    from motorwatch_edge.nodes.api_client import ApiClient
    from motorwatch_edge.nodes.node_publisher import NodePublisher
    from motorwatch_edge.nodes.replay import plan, replay

    planned = plan(sources(**reading), motor, unit_id, time.time())
    motors = sorted({name for name, _, _ in planned})
    nodes = NodePublisher(broker_address(broker, api, token), motors)
    with tqdm(planned, unit="file", disable=None, leave=False) as progress:
        replay(progress, ApiClient(api, token), nodes, speed, progress.write)
    click.echo(f"Stored {nodes.stored} measurements. Motors: {', '.join(motors)}")
    if nodes.rejected:
        raise click.ClickException(f"{nodes.rejected} were rejected. {api}/api/v1/rejections says why.")
