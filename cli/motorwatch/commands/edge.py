from pathlib import Path
from typing import Any

import click

from motorwatch.server_options import PORT, ServerOptions, broker_options, data_option, listening_options


@click.command()
@click.option("--cloud", metavar="URL", required=True, help="Where `motorwatch cloud` or `serve` answers.")
@click.option("--token", "--edge-token", "token", help="The site's edge token.  [default: the admin token]")
@broker_options
@click.option(
    "--password-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep the nodes' logins in this file, for Mosquitto. It is overwritten.",
)
@data_option("motorwatch-edge")
@listening_options
@click.option(
    "--http-port", type=PORT, help="Take posted measurements here, and answer /healthz and /metrics."
)
def command(cloud: str, token: str | None, password_file: Path | None, **options: Any) -> None:
    """Diagnose one site's motors, and deliver to the cloud whenever it can be reached."""
    from motorwatch.server import running_edge

    token = token or options["admin_token"]
    if not token:
        raise click.ClickException("An edge needs a token: set MOTORWATCH_TOKEN to one with the role edge.")
    with running_edge(ServerOptions(**options), cloud, token, password_file) as (url, broker, stop):
        click.echo(f"Broker:      {broker}")
        click.echo(f"Ready:       {url or 'running'}")
        stop.wait()
