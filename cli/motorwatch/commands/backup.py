from pathlib import Path

import click

from motorwatch.server_options import DATA, data_option, database_option


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@data_option(DATA)
@database_option()
def command(file: Path, data: Path, database: str | None) -> None:
    """Write the whole store to FILE, or with - to standard output. Servers may go on running."""
    from motorwatch.store_files import back_up_to

    held = back_up_to(file, data, database)
    click.echo(f"Saved {held.motors} motors, {held.readings} readings and {held.alerts} alerts.", err=True)
