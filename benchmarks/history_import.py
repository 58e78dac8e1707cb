"""Imports one-minute history for ten tags into a running server, while nodes send to it.

python -m benchmarks.history_import [--years 1 10] [--database sqlite postgresql] [--shape wide long]
"""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from benchmarks.speed.bench import scratch
from benchmarks.speed.ours import new_database
from tests.running import TOKEN, Peer, Served

LEVELS = {
    **{"vibration_x": 1.8, "vibration_y": 2.1, "vibration_z": 0.9, "temperature": 61, "current": 20},
    **{"speed": 1470, "voltage": 400, "winding_temperature": 85, "flow": 120, "pressure": 4.2},
}
_DAY_S, _YEAR_DAYS = 86_400, 365
_LIVE_NODES, _LIVE_PAUSE_S, _LOOK_S = 20, 0.02, 0.05


def write_table(path: Path, shape: str, years: int) -> tuple[float, int]:
    """Return its first time and its count of values. One cell of each day says `I/O Timeout`."""
    days, random = years * _YEAR_DAYS, np.random.default_rng(0)
    start = (int(time.time()) // _DAY_S - days) * _DAY_S
    with path.open("w") as file:
        file.write(",".join(["time", *(LEVELS if shape == "wide" else ("tag", "value"))]) + "\n")
        for day in range(start, start + days * _DAY_S, _DAY_S):
            times = np.arange(day, day + _DAY_S, 60).astype("datetime64[s]").astype(str).tolist()
            values = np.array(list(LEVELS.values())) * random.normal(1, 0.01, (len(times), len(LEVELS)))
            rows = [list(map(str, row)) for row in values.round(3).tolist()]
            rows[700][3] = "I/O Timeout"
            for stamp, row in zip(times, rows, strict=True):
                cells = [",".join(row)] if shape == "wide" else map(",".join, zip(LEVELS, row, strict=True))
                file.writelines(f"{stamp}Z,{one}\n" for one in cells)
    return start, days * (_DAY_S // 60 * len(LEVELS) - 1)


def _family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                yield from _family(int(child))


def resident_mb(pid: int) -> float:
    """Return that of a process with all that it has started."""
    pages = 0
    for one in _family(pid):
        with suppress(OSError):
            pages += int(Path(f"/proc/{one}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def processor_s(pid: int) -> float:
    """Return that of a process with the children that have ended."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _send_live(server: Served, stop: threading.Event, waits: list[float]) -> None:
    """The broker acknowledges after the commit, so each wait is that for the store."""
    with Peer(server.mqtt_port, "admin", TOKEN) as peer:
        while not stop.wait(_LIVE_PAUSE_S):
            reading, began = {"time": time.time(), "vibration": 1 + len(waits) % 7 / 100}, time.monotonic()
            peer.publish(f"pump-{len(waits) % _LIVE_NODES}/readings", json.dumps(reading))
            waits.append(time.monotonic() - began)


def _follow_memory(pid: int, stop: threading.Event, sizes: list[float]) -> None:
    while not stop.wait(_LOOK_S):
        sizes.append(resident_mb(pid))


def measure(table: Path, start: float, count: int, database: str) -> str:
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # A server's log is printed at its end.
        server = stack.enter_context(Served(scratch(stack), "--database", new_database(stack, database)))
        pid, stop, waits, sizes = server.process.pid, threading.Event(), list[float](), list[float]()
        threads = [
            threading.Thread(target=_send_live, args=[server, stop, waits]),
            threading.Thread(target=_follow_memory, args=[pid, stop, sizes]),
        ]
        for thread in threads:
            thread.start()
        try:
            time.sleep(3)
            idle_mb, sent, busy_s, began = resident_mb(pid), len(waits), processor_s(pid), time.monotonic()
            with table.open("rb") as file:
                body = iter(partial(file.read, 1 << 20), b"")
                answer = server.api.post("/imports/readings?motor=pump-0", content=body, timeout=None)
            took_s, busy_s = time.monotonic() - began, processor_s(pid) - busy_s
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        assert answer.raise_for_status().json()["stored"] == count
        assert server.metrics()["stored_total"] == len(waits)
        since = {"from": datetime.fromtimestamp(start, UTC).isoformat(), "points": 100}
        assert len(server.api.get("/motors/pump-0/trend", params=since).json()["flow"]) >= 99
    usual, longest = 1000 * np.percentile(waits[sent:], [50, 100])
    return f"{took_s:.0f} | {busy_s:.0f} | {idle_mb:.0f} | {max(sizes):.0f} | {usual:.0f} | {longest:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, nargs="+", default=[1])
    for name, choices in (("--database", ["sqlite", "postgresql"]), ("--shape", ["wide", "long"])):
        parser.add_argument(name, nargs="+", choices=choices, default=choices)
    options = parser.parse_args()
    print(
        "| Years | Table | File, MB | Store | Time, s | Processor, s | Memory before, MB | Peak, MB "
        "| Live commit, median ms | Longest, ms |\n" + "|---" * 10 + "|"
    )
    for years, shape in product(options.years, options.shape):
        with ExitStack() as stack:
            start, count = write_table(table := scratch(stack) / "history.csv", shape, years)
            for database in options.database:
                row = f"| {years} | {shape} | {table.stat().st_size / 1e6:.0f} | {database}"
                print(f"{row} | {measure(table, start, count, database)} |", flush=True)


if __name__ == "__main__":
    main()
