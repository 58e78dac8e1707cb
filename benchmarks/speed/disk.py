"""What a record adds to the database, with its indexes and rollups."""

import sqlite3
from contextlib import closing

import psycopg
from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.ours import Ours, learned
from benchmarks.speed.throughput import deliver

_READINGS_EACH, _WAVEFORMS_EACH = 300, 2  # Five minutes, which is one rollup.


def disk(bench: Bench, database: str) -> Figures:
    bench.clear()
    ours, figures = bench.running(learned, database), {}
    size, fleet = _bytes_at_rest(ours), ours.fleet
    loads = {
        "reading": fleet.next_readings(_READINGS_EACH * bench.motors),
        "waveform": fleet.next_waveforms(_WAVEFORMS_EACH * bench.motors),
    }
    for kind, messages in loads.items():
        deliver(ours, messages)
        before, size = size, _bytes_at_rest(ours)
        figures[kind] = Figure((size - before) / len(messages), "bytes", f"mean of {len(messages):,}")
    ours.check()
    return figures


def _bytes_at_rest(ours: Ours) -> int:
    """After a clean stop, and without free space: the journal comes and goes, and leaves some behind."""
    assert ours.intake.stop() == 0
    if ours.url.startswith("postgresql"):
        with psycopg.connect(ours.url, autocommit=True) as db:
            db.execute("VACUUM FULL")
            [(size,)] = db.execute("SELECT pg_database_size(current_database())")
    else:
        with closing(sqlite3.connect(ours.url.removeprefix("sqlite:///"))) as db:
            pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
            [(size,)] = db.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}")
    ours.intake.start()
    return size
