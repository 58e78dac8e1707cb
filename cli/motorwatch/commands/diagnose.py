from pathlib import Path
from typing import Any

import click

from motorwatch.judging_options import judging_options, networks
from motorwatch.reading_options import sources
from motorwatch_core.errors import InputError


@click.command("diagnose")
@judging_options
def command(baseline_rows: int | None, models: tuple[Path, ...], as_json: bool, **reading: Any) -> None:
    """Judge recordings, or tables of readings, with no server.

    Exits with 0 whenever the files were read, whatever was found in them.
    """
    from motorwatch_models.assessment import Assessment, assess
    from motorwatch_models.files.recording_groups import companions
    from motorwatch_models.findings import report

    files, judges, unread = sources(**reading), networks(models), 0
    for source, beside in zip(files, companions(files, judges), strict=True):
        try:
            others = [one for file in beside for one in file.measurements("file")]
            own = source.measurements("file")
            assessment = assess([*others, *own], source.nameplate_for(own), judges, baseline_rows)
        except InputError as error:  # One bad file does not cost the answers for the others.
            if len(files) == 1:
                raise
            unread += 1
            assessment = Assessment("cannot_assess", str(error))
            click.echo(f"Error: {error}", err=True)
        names = [other.file for other in beside]
        click.echo((report.as_json if as_json else report.as_text)(source.file, assessment, names))
    if unread:
        raise InputError(f"{unread} of {len(files)} files could not be read")
