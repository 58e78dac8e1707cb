"""The resident memory of `serve` on SQLite: over time, under a backlog, and with many motors."""

import statistics
import time
from contextlib import ExitStack

from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.latency import pace, steady_load
from benchmarks.speed.ours import Ours, learned, new_database, start
from benchmarks.speed.throughput import STALL_S, deliver, family

_SOAK_S, _SAMPLE_S = 1200, 2
_BACKLOG, _AT_ONCE = 1_000_000, 10_000


def soak(bench: Bench) -> Figures:
    bench.clear()
    ours, samples, sent = bench.running(learned, "sqlite"), [], 0
    base = ours.stored()
    with ours.publisher() as publisher:
        for _ in range(max(bench.scaled(_SOAK_S) // _SAMPLE_S, 4)):
            sent += len(pace(publisher, steady_load(ours.fleet, _SAMPLE_S)))
            samples.append(_resident_mb(ours))
        ours.await_stored(base + sent)
    ours.check()
    return _course(samples, f"{sent:,} records")


def backlog(bench: Bench) -> Figures:
    """The broker queues the messages while the server is stopped."""
    bench.clear()
    ours, total = bench.running(learned, "sqlite"), bench.scaled(_BACKLOG)
    assert ours.intake.stop() == 0
    for at in range(0, total, _AT_ONCE):
        with ours.publisher() as publisher:
            messages = ours.fleet.next_readings(min(_AT_ONCE, total - at))
            publisher.send(b"".join(message.packet for message in messages))
    started = time.perf_counter()
    ours.intake.start()
    samples, done, moved = [], 0, time.perf_counter()
    while done < total:
        time.sleep(0.25)
        samples.append(_resident_mb(ours))
        if (now := ours.stored()) > done:
            done, moved = now, time.perf_counter()
        assert time.perf_counter() - moved < STALL_S, f"only {done:,} of {total:,} messages were stored"
    seconds = time.perf_counter() - started
    ours.check()
    return _course(samples, f"{total:,} messages") | {"start to drained": Figure(seconds, "s")}


def large_plant(bench: Bench) -> Figures:
    """Each after its motors have learned, and sent ten more readings one by one."""
    bench.clear()
    figures = {}
    for key, motors in (("usual motors", bench.motors), ("ten times the motors", 10 * bench.motors)):
        with ExitStack() as stack:
            ours = start(stack, new_database(stack, "sqlite"), motors)
            ours.learn()
            deliver(ours, ours.fleet.next_readings(10 * motors))
            figures[key] = Figure(_resident_mb(ours), "MB", f"{motors:,} motors")
    return figures


def _resident_mb(ours: Ours) -> float:
    return sum(process.memory_info().rss for process in family(ours.pids)) / 1e6


def _course(samples: list[float], note: str) -> Figures:
    """The first quarter is left to caches that fill."""
    quarter = max(len(samples) // 4, 1)
    early, late = (
        statistics.median(samples[quarter : 2 * quarter] or samples),
        statistics.median(samples[-quarter:]),
    )
    growth = Figure(100 * (late / early - 1), "%", f"second quarter {early:.0f} MB, last {late:.0f} MB")
    return {"peak": Figure(max(samples), "MB", note), "growth": growth}
