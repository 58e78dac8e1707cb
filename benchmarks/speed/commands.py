"""What a user waits for once: a command, a start, an import. And what a server costs while it waits."""

import json
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np
import soundfile
from benchmarks.speed.bench import Bench, Figure, Figures, scratch
from benchmarks.speed.fleet import FAULTS, bursts, nameplates
from benchmarks.speed.ours import learned, new_database, run, woken
from benchmarks.speed.throughput import cpu_s
from tests.running import Served

_IDLE_S = 10
_IMPORTED = 10_000


def timed(action: Callable[[], object], times: int = 1, note: str = "") -> Figures:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return {"": Figure(statistics.median(seconds), "s", note or f"median of {times}")}


def show_help(bench: Bench) -> Figures:
    bench.clear()
    return timed(partial(run, "--help"), 5)


def diagnose(bench: Bench, seconds: int | None) -> Figures:
    """A WAV file of a failed bearing: one burst, or the same few over and over for `seconds`."""
    bench.clear()
    loop = bursts(0, FAULTS[0])
    first, rate_hz = loop[0], round(loop[0].rate_hz)
    size = bench.scaled(seconds) * rate_hz if seconds else len(first.counts())
    signal = np.resize(np.concatenate([burst.values()[:, 0] for burst in loop]).astype(np.float32), size)

    def judge() -> None:
        answer = run("diagnose", file, "--rpm", str(first.rpm), "--unit", "g", "--bearing", "6205", "--json")
        assert json.loads(answer)["verdict"] == "fault", answer

    with ExitStack() as stack:
        soundfile.write(file := scratch(stack) / "recording.wav", signal, rate_hz, "FLOAT")
        return timed(judge, note=f"{size:,} samples") if seconds else timed(judge, 3)


def import_motors(bench: Bench, database: str) -> Figures:
    bench.clear()
    table = nameplates(motors := bench.scaled(_IMPORTED))
    with ExitStack() as stack:
        served = stack.enter_context(Served(scratch(stack), "--database", new_database(stack, database)))
        post = partial(served.api.post, "/imports/motors", content=table, timeout=None)
        figures = timed(lambda: post().raise_for_status(), note=f"{motors:,} motors")
        assert len(served.items("/motors")) == motors
        return figures


def idle_cpu(bench: Bench) -> Figures:
    """With all motors loaded and none sending."""
    pids, seconds = bench.running(learned, "sqlite").pids, max(bench.scaled(_IDLE_S), 2)
    before = cpu_s(pids)
    time.sleep(seconds)
    return {"": Figure(100 * (cpu_s(pids) - before) / seconds, "%", f"of one core, over {seconds} s")}


def start_to_ready(bench: Bench) -> Figures:
    ours, seconds = bench.running(learned, "sqlite"), []
    for _ in range(3):
        assert ours.intake.stop() == 0
        seconds.append(timed(ours.intake.start)[""].value)
    woken(ours)
    return {"": Figure(statistics.median(seconds), "s", f"median of 3, with {bench.motors:,} motors")}
