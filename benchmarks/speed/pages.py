"""What a reader waits for, on the store with a history."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import count

from benchmarks.speed import history, plant_year
from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.fleet import name
from benchmarks.speed.latency import pace, percentile, steady_load
from tests.running import TOKEN

from motorwatch_cloud.web.sessions import OWN_PAGE_HEADER

_MONTH = "from={:%FT%TZ}&to={:%FT%TZ}".format(
    *(datetime.fromtimestamp(moment, UTC) for moment in (plant_year.FIRST, plant_year.LAST))
)
_PATHS = {
    "alerts, REST": "/api/v1/alerts",
    "alerts of one motor, REST": "/api/v1/alerts?motor={motor}",
    "alerts, HTML": "/alerts?state=cleared",
    "plant, HTML": "/",
    "trend of 30 days, REST": "/api/v1/motors/{motor}/trend?" + _MONTH,
}
_PAUSE_S = 0.02


def fill(bench: Bench, database: str) -> Figures:
    bench.clear()
    with ExitStack() as stack:
        history.filled(stack, bench, database)
    return {}


def pages(bench: Bench, database: str) -> Figures:
    """One reader asks for each in turn, while the steady load comes in."""
    ours = bench.running(history.with_history, database)
    api, url = ours.store.api, ours.store.url
    api.post(f"{url}/sign-in", json={"token": TOKEN}, headers={OWN_PAGE_HEADER: "1"}).raise_for_status()

    def ask(turn: int) -> list[float]:
        waits = []
        for path in _PATHS.values():
            time.sleep(_PAUSE_S)
            started = time.perf_counter()
            answer = api.get(url + path.format(motor=name(turn % plant_year.LONG_MOTORS))).raise_for_status()
            waits.append(time.perf_counter() - started)
            assert len(answer.content) > 5000, f"{path} holds next to nothing: {answer.text}"
        return waits

    ask(0)
    messages, base, rounds = steady_load(ours.fleet, max(bench.scaled(25), 3)), ours.stored(), []
    with ours.publisher() as publisher, ThreadPoolExecutor() as pool:
        ingest, turns = pool.submit(pace, publisher, messages), count(1)
        while not ingest.done():
            rounds.append(ask(next(turns)))
        ingest.result()
        ours.await_stored(base + len(messages))
    ours.check()
    return {key: percentile(waits, 95) for key, waits in zip(_PATHS, zip(*rounds, strict=True), strict=True)}


def export(bench: Bench, database: str) -> Figures:
    api, rows = (
        bench.running(history.with_history, database).store.api,
        bench.scaled(plant_year.READINGS_EACH),
    )
    started = time.perf_counter()
    with api.stream("GET", f"/motors/{name(0)}/readings?format=csv&{_MONTH}") as answer:
        lines = sum(chunk.count(b"\n") for chunk in answer.raise_for_status().iter_bytes())
    assert lines == rows + 1, f"{lines:,} lines for {rows:,} readings"
    return {"": Figure(time.perf_counter() - started, "s", f"{rows:,} readings as CSV")}
