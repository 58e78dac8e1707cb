"""What a reader waits for, on the store with a history."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from benchmarks.speed import history, plant_year
from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.fleet import Fleet, name
from benchmarks.speed.latency import pace, percentile, steady_load
from tests.cloud.plant import webhook
from tests.running import TOKEN

from motorwatch_cloud.web.sessions import OWN_PAGE_HEADER

_MOTOR = f"/motors/{name(1)}"  # It has a million readings, a waveform an hour, and a failing bearing.
_OF_THE_MOTOR = (
    *("", "?{day}", "?{month}", "?{year}", "/trends?{month}", "/trends/indicators?{year}"),
    *(
        "/alerts",
        "/series",
        "/limits",
        "/waveforms",
        "/captures?{year}",
        "/waterfall?{month}",
        "/waterfall?{year}",
    ),
    *("/alerts", "/series", "/limits", "/routes", "/routes/trends", "/repairs", "/setup", "/train"),
)
_SETUP = (
    *("nodes", "motor", "import", "history", "limits", "inputs", "inputs/form?kind=mqtt", "people"),
    *("notifications", "notifications/hook/digest"),
)
_PATHS = (
    *("/", "/?area=Hall+3", "/?q=pump&page=30"),
    *("/alerts", "/alerts?area=Hall+2", "/alerts?q=pump+12", "/alerts?state=cleared"),
    *("/alerts?state=all&q=4711", "/alerts/{alert}", "/alerts/{alert}/live", "/alerts/{alert}/trends"),
    *(_MOTOR + tail for tail in _OF_THE_MOTOR),
    *("/report?{month}", "/report?{year}", "/report?{year}&area=Hall+3", "/report/due"),
    *(f"/setup/{tail}" for tail in _SETUP),
    *("/upload", "/upload/route", "/motor-choices?q=hall"),
    *("/api/v1/alerts", "/api/v1/alerts?order=urgency", f"/api/v1{_MOTOR}/trend?{{year}}"),
)
_ROUNDS, _PAUSE_S = 20, 0.02
_LOAD_S = 5  # The load is made in parts of this length, until the reader is done.


def _periods(days_earlier: int = 0) -> dict[str, str]:
    """Return the queries of three periods that end so many days before the stored year does."""
    end = datetime.fromtimestamp(plant_year.LAST, UTC) - timedelta(days_earlier)
    days = {"day": 1, "month": 30, "year": 365}
    return {name: f"from={end - timedelta(own):%FT%TZ}&to={end:%FT%TZ}" for name, own in days.items()}


def fill(bench: Bench, database: str) -> Figures:
    bench.clear()
    with ExitStack() as stack:
        history.filled(stack, bench, database)
    return {}


def pages(bench: Bench, database: str) -> Figures:
    """One reader asks for each in turn, under the steady load and then without. Periods never repeat."""
    ours = bench.running(history.with_history, database)
    api, url = ours.store.api, ours.store.url
    api.post(f"{url}/sign-in", json={"token": TOKEN}, headers={OWN_PAGE_HEADER: "1"}).raise_for_status()

    api.delete("/notifications/hook")  # A kept store has the last run's.
    target = {"name": "hook", "url": bench.enter_context(webhook()).url}
    api.post("/notifications", json=target).raise_for_status()
    alert = ours.store.items("/alerts", motor=name(1), state="open")[0]["id"]

    def ask(turn: int) -> list[float]:
        waits = []
        for path in _PATHS:
            time.sleep(_PAUSE_S)
            started = time.perf_counter()
            api.get(url + path.format(alert=alert, **_periods(turn))).raise_for_status()
            waits.append(time.perf_counter() - started)
        return waits

    ask(0)
    turns = range(1, max(bench.scaled(_ROUNDS), 2) + 1)
    # The load is dated now. Over so long a run, old stamps would be taken for wrong clocks.
    ours.fleet = Fleet(bench.motors, dict.fromkeys(map(name, range(bench.motors)), time.time()))
    sent = ours.stored()
    with ours.publisher() as publisher, ThreadPoolExecutor() as pool:
        reading = pool.submit(list, map(ask, turns))
        while not reading.done():
            sent += len(pace(publisher, steady_load(ours.fleet, _LOAD_S)))
        ours.await_stored(sent)
    ours.check()
    rounds = {"under load": reading.result(), "at rest": [ask(turn + len(turns)) for turn in turns]}
    return {
        f"{path}, {when}": percentile([waits[at] for waits in own], 95)
        for when, own in rounds.items()
        for at, path in enumerate(_PATHS)
    }


def export(bench: Bench, database: str) -> Figures:
    api, rows = (
        bench.running(history.with_history, database).store.api,
        bench.scaled(plant_year.READINGS_EACH),
    )
    started = time.perf_counter()
    with api.stream("GET", f"/motors/{name(0)}/readings?format=csv&{_periods()['year']}") as answer:
        lines = sum(chunk.count(b"\n") for chunk in answer.raise_for_status().iter_bytes())
    assert lines == rows + 1, f"{lines:,} lines for {rows:,} readings"
    return {"": Figure(time.perf_counter() - started, "s", f"{rows:,} readings as CSV")}
