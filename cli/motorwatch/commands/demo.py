import os
import sys
import threading
from typing import Any

import click

from motorwatch.commands.serve import where
from motorwatch.provider_options import provider_options
from motorwatch.server_options import ServerOptions, server_options


@click.command()
@server_options(data="motorwatch-demo")
@provider_options
@click.option("--browser/--no-browser", default=True, help="Open the pages, signed in.")
def command(admin_token: str | None, browser: bool, **options: Any) -> None:
    """Run `serve` with a simulated plant in which some motors fail."""
    import secrets
    import shlex
    import time

    from motorwatch.node_options import broker_address
    from motorwatch.server import running
    from motorwatch_cloud.web.sessions import invitation
    from motorwatch_edge.nodes.api_client import ApiClient
    from motorwatch_edge.nodes.node_publisher import NodePublisher
    from motorwatch_edge.nodes.simulate import run_plant
    from motorwatch_models.simulation.demo import demo_plant

    token = admin_token or secrets.token_hex(16)
    with running(ServerOptions(admin_token=token, **options)) as server:
        plant = demo_plant(time.time())
        login = "" if options["broker"] else " (user admin, with the token as password)"
        header = shlex.quote(f"Authorization: Bearer {token}")
        public_url = options["public_url"] or server.url
        link = public_url + invitation(server.access, token, time.time())
        click.echo(f"Token:   {token}")
        click.echo(f"Broker:  {server.broker}{login}")
        click.echo(f"Ready:   {where(server.url, options['public_url'])}")
        click.echo(f"\n{len(plant)} simulated motors are sending their last hours. This link signs you in:\n")
        click.echo(f"  {link}\n\nOr ask the API for their alerts:\n")
        click.echo(f"  curl -H {header} {public_url}/api/v1/alerts\n\nCtrl-C stops the demo.")
        if browser:
            _open(link)
        address = broker_address(options["broker"] or str(server.broker), server.url, token)
        nodes = NodePublisher(address, [one.motor.id for one in plant])
        run_plant(plant, ApiClient(server.url, token), nodes, server.stop)


def _open(link: str) -> None:
    """Only for a person at a desktop: elsewhere, a text browser would take over the terminal."""
    desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    if desktop and sys.stdout.isatty():
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
