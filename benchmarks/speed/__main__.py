"""Measures the figures in docs/speed.md: `python -m benchmarks.speed`."""

import gc
import io
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import click
import pytest
from benchmarks.speed import commands, memory, pages, plain, throughput
from benchmarks.speed.bench import Bench, Figures
from benchmarks.speed.disk import disk
from benchmarks.speed.latency import latency
from benchmarks.speed.mapped import mapped
from benchmarks.speed.node_red import NodeRed
from benchmarks.speed.ours import learned
from benchmarks.speed.posts import posts
from benchmarks.speed.report import Results
from benchmarks.speed.sealing import sealing

Row = Callable[[Bench], Figures]
_DATABASES = ("sqlite", "postgresql")


def rate(load: str, *system: object) -> Row:
    return lambda bench: {"": throughput.rate(bench.running(*system), load, bench.scale)}


def rows() -> Iterator[tuple[str, Row]]:
    """Those that share a server follow one another. The long ones are of sizes, so a busy machine will do."""
    yield "readings idle subscriber", rate("readings", plain.Plain)
    yield "readings plain sqlite", rate("readings", plain.Plain, plain.judge_readings, "sqlite")
    for database in _DATABASES:
        yield f"waveforms plain {database}", rate("waveforms", plain.Plain, plain.judge_waveforms, database)
    for flow, batch in (("per message", 1), ("batched", 500)):
        for load in ("readings", "arrays"):
            yield f"{load} node-red {flow}", rate(load, NodeRed, batch)
    for database in _DATABASES[::-1]:
        for load in throughput.LOADS:
            yield f"{load} serve {database}", rate(load, learned, database)
        yield f"latency {database}", partial(latency, database=database)
    yield "idle cpu", commands.idle_cpu
    yield "start to ready", commands.start_to_ready
    for way in ("window of 20", "embedded broker"):
        yield f"readings {way}", rate("readings", learned, "sqlite", way)
    for way in ("mosquitto", "embedded broker"):
        yield f"readings mapped {way}", rate("readings", mapped, "sqlite", way)
    for load in throughput.LOADS:
        yield f"{load} edge and cloud postgresql", rate(load, learned, "postgresql", "edge")
    yield "posts cloud postgresql", partial(posts, database="postgresql", way="edge")
    yield "posts edge postgresql", partial(posts, database="postgresql", way="edge", to_edge=True)
    yield "posts serve sqlite", partial(posts, database="sqlite")
    yield "command help", commands.show_help
    yield "command diagnose one burst", partial(commands.diagnose, seconds=None)
    yield "command diagnose an hour", partial(commands.diagnose, seconds=3600)
    for database in _DATABASES:
        yield f"import {database}", partial(commands.import_motors, database=database)
        yield f"sealing {database}", partial(sealing, database=database)
        yield f"long fill {database}", partial(pages.fill, database=database)
        yield f"pages {database}", partial(pages.pages, database=database)
        yield f"export {database}", partial(pages.export, database=database)
        yield f"long disk {database}", partial(disk, database=database)
    yield "long backlog", memory.backlog
    yield "long large plant", memory.large_plant
    yield "long soak", memory.soak


@click.command()
@click.option(
    "--only", multiple=True, metavar="WORDS", help="Rows whose name holds all of these. Repeatable."
)
@click.option("--skip", multiple=True, metavar="WORDS", help="The same, for rows to leave out.")
@click.option("--scale", type=click.FloatRange(0, 1, min_open=True), default=1.0, help="Shrinks every size.")
@click.option("--work", type=click.Path(path_type=Path, resolve_path=True), default="runs/speed")
@click.option("--report", is_flag=True, help="Run nothing, and print what is saved.")
def main(only: tuple[str, ...], skip: tuple[str, ...], scale: float, work: Path, report: bool) -> None:
    table, failed = dict(rows()), []
    chosen = [row for row in table if _named(row, only or ("",)) and not _named(row, skip)]
    if not chosen:
        raise click.UsageError("No such row. The rows are:\n" + "\n".join(table))
    gc.disable()  # A collection would hold up the paced load.
    bench = Bench(work, scale)
    tempfile.tempdir = str(work)  # On a real disk, which /tmp may not be.
    results, log = Results(bench.kept / "results.json"), partial(click.echo, err=True)
    # Servers print their logs as they end, which matters only for a row that fails.
    with redirect_stdout(io.StringIO()) as logs, bench:
        for row in () if report else chosen:
            started, mark, figures = time.monotonic(), logs.tell(), {}
            try:
                figures = table[row](bench)
            except (Exception, pytest.skip.Exception):  # The second stands for a missing program.
                bench.clear()
                failed.append(row)
                log(logs.getvalue()[mark:] + traceback.format_exc())
            gc.collect()
            results.save(row, figures)
            log(f"{row}, in {time.monotonic() - started:.0f} s")
            log("\n".join(results.table([row]).splitlines()[2:]))
    loads = tuple(throughput.LOADS)
    for load in loads:
        click.echo(results.table(row for row in table if row.startswith(load)) + "\n")
    click.echo(results.table(row for row in table if not row.startswith(loads)))
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


def _named(row: str, choices: tuple[str, ...]) -> bool:
    return any(all(word in row for word in words.split()) for words in choices)


if __name__ == "__main__":
    main()
