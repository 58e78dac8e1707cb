from typing import TYPE_CHECKING, Any

import click

from motorwatch.provider_options import provider_options
from motorwatch.server_options import DATA, ServerOptions, new_token_option, server_options

if TYPE_CHECKING:
    from motorwatch_cloud.access.access import Access


@click.command()
@server_options(data=DATA)
@provider_options
@new_token_option
def command(new_token: bool, **options: Any) -> None:
    """Run broker, diagnosis, store, pages and REST API in one process."""
    from motorwatch.server import running

    with running(ServerOptions(**options)) as server:
        show_token(server.access, new_token)
        login = "" if options["broker"] else " (user admin, with an admin token as password)"
        click.echo(f"Broker:      {server.broker}{login}")
        click.echo(f"Ready:       {where(server.url, options['public_url'])}")
        server.stop.wait()


def where(url: str, public_url: str | None) -> str:
    """Say where a server listens, and where its users go."""
    pages = f"pages at {public_url}/, " if public_url else ""
    return f"{url} ({pages}API docs at {public_url or url}/docs)"


def show_token(access: "Access", anew: bool) -> None:
    if token := access.new_admin_token(replace=anew):
        click.echo(f"Admin token: {token}")
        click.echo("  Keep it: it is shown only now. Starting with --new-token replaces it.")
