import json
import time
from pathlib import Path
from typing import Any, Literal

import click

from motorwatch.judging_options import judging_options, networks
from motorwatch.reading_options import sources


@click.command("evaluate")
@judging_options
@click.option(
    "--burst", type=click.FloatRange(min=0.5), metavar="SECONDS", help="Judge each burst this long alone."
)
@click.option("--as-node", type=click.Choice(["wide", "low"]), help="Judge what a node would have captured.")
@click.option("--geometry/--no-geometry", default=True, help="Tell the monitor the bearings' orders.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Where the report goes. By default evaluation-DATE-TIME.html; with --json, nowhere.",
)
def command(
    baseline_rows: int | None,
    models: tuple[Path, ...],
    as_json: bool,
    burst: float | None,
    as_node: Literal["wide", "low"] | None,
    geometry: bool,
    report: Path | None,
    **reading: Any,
) -> None:
    """Score the monitor, or your own model, on a manifest's labels or on tables with a column of labels."""
    from motorwatch_models.evaluation import examine
    from motorwatch_models.evaluation.page import page
    from motorwatch_models.evaluation.trials import Protocol
    from motorwatch_models.files import is_manifest
    from motorwatch_models.files.source import naming

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the name must end in .html", param_hint="--report")
    if reading["manifest"] and not is_manifest(Path(reading["manifest"])):
        reading |= {"files": (*reading["files"], reading["manifest"]), "manifest": None}
    exam = examine(sources(**reading), networks(models), Protocol(burst, as_node, geometry, baseline_rows))
    if as_json:
        click.echo(json.dumps(exam.scores))
    else:
        click.echo(exam.as_text())
        report = report or Path(time.strftime("evaluation-%Y%m%d-%H%M%S.html"))
    if report:
        data = [reading["manifest"]] if reading["manifest"] else reading["files"]
        title = f"{', '.join(path.name for path in models) or 'the shipped models'} on {data[0]}"
        text = page(exam, title + f" and {len(data) - 1} more" * (len(data) > 1))
        with naming(str(report)):
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text(text, "utf-8")
        click.echo(f"Wrote {report}", err=as_json)
