from pathlib import Path
from typing import BinaryIO

import click

from motorwatch.server_options import DATA, data_option, database_option


@click.command()
@click.argument("file", type=click.File("rb"))
@data_option(DATA)
@database_option()
@click.option("--replace", is_flag=True, help="Lose the motors and all else that the store holds now.")
def command(file: BinaryIO, data: Path, database: str | None, replace: bool) -> None:
    """Make the store what it was at a backup. FILE may be - for standard input."""
    from motorwatch.store_files import restore_from

    held = restore_from(file, data, database, replace)
    click.echo(f"Restored {held.motors} motors, {held.readings} readings and {held.alerts} alerts.")
