"""Motorwatch's servers as users run them, with baselines that are already learned."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.speed.bench import Bench, broker, scratch
from benchmarks.speed.fleet import Fleet, name, nameplates
from benchmarks.speed.publisher import Publisher
from benchmarks.speed.throughput import STALL_S, deliver
from tests.running import TOKEN, Served, eventually, motorwatch
from tests.services import Postgres

_LEARNING_READINGS, _LEARNING_BURSTS = 160, 4  # The least that a baseline takes.
_RETRIES = 10
# A server judges, saves and rolls up each motor every so often, within this time. The motors' ages are spread
# over it, or a short run would meet none of that work, or all of it at once.
_AGES_S, _AGEING_STEP_S = 600, 50
_PAUSE_S = 10  # After the newest reading, which a few waveforms may have followed.
_AUDITED = 5  # Motors whose every record is fetched after a run.


class Ours:
    """`intake` takes the measurements and `store` has them in the end; under `serve` they are one."""

    def __init__(self, intake: Served, store: Served, port: int, url: str, motors: int) -> None:
        self.intake, self.store, self.url, self._port = intake, store, url, port
        latest = {motor["id"]: motor["latest"] for motor in store.items("/motors") if motor["latest"]}
        self.fleet = Fleet(motors, {m: int(_epoch(one["time"])) + _PAUSE_S for m, one in latest.items()})

    @property
    def pids(self) -> list[int]:
        return list({self.intake.process.pid, self.store.process.pid})

    def publisher(self, keep_replies: bool = False) -> Publisher:
        return Publisher(self._port, TOKEN, keep_replies)

    def stored(self) -> int:
        return int(self.intake.metrics()["stored_total"])

    def settled(self) -> bool:
        return self.intake is self.store or not self.intake.metrics()['outbox_batches{state="waiting"}']

    def await_stored(self, records: int) -> None:
        eventually(lambda: self.stored() == records, STALL_S)

    def check(self) -> None:
        """Also fails unless the models really ran: a motor that is learning, or not judged, is less work."""
        fleet, motors = self.fleet, {motor["id"]: motor for motor in self.store.items("/motors")}
        for node, newest in fleet.newest_readings.items():
            motor = motors[name(node)]
            states = ("fault",) if node in fleet.faults else ("healthy", "fault")
            assert motor["learned"] == 1, f"not learned: {motor}"
            assert motor["state"] in states, f"not {' or '.join(states)}: {motor}"
            stored = _epoch(motor["latest_times"]["temperature"])  # No waveform's indicator has this channel.
            assert abs(newest - stored) < 0.5, f"lacks its last reading: {motor}"
        for node in fleet.nodes[:: len(fleet.nodes) // _AUDITED]:
            since = {"from": datetime.fromtimestamp(fleet.starts[node], UTC).isoformat()}
            lists = (f"/motors/{name(node)}/{kind}" for kind in ("readings", "waveforms"))
            found = sum(len(self.store.items(path, **since)) for path in lists)
            assert found == fleet.seqs[node], f"{name(node)} has {found} of {fleet.seqs[node]} records"

    def learn(self) -> None:
        """All motors are healthy until they have baselines. Then the faulty ones fail."""
        fleet = self.fleet
        self.store.api.post("/imports/motors", content=nameplates(len(fleet.nodes))).raise_for_status()
        faults, fleet.faults = fleet.faults, {}
        self._teach(fleet.nodes)
        for _ in range(_RETRIES):  # A noisy current sensor spreads its readings over several states.
            slow = {motor["id"] for motor in self.store.items("/motors") if motor["learned"] < 1}
            deliver(self, [fleet.readings(n, _LEARNING_READINGS) for n in fleet.nodes if name(n) in slow])
            if not slow:
                break
        fleet.faults = faults
        self._teach(faults)
        self.check()

    def age(self) -> None:
        fleet = self.fleet
        for age_s in range(0, _AGES_S, _AGEING_STEP_S):
            due = {node: node * _AGES_S // len(fleet.nodes) - age_s for node in fleet.nodes}
            deliver(self, [fleet.readings(node, min(s, _AGEING_STEP_S)) for node, s in due.items() if s > 0])

    def _teach(self, nodes: Collection[int]) -> None:
        fleet = self.fleet
        deliver(self, [fleet.readings(node, _LEARNING_READINGS) for node in nodes], 300)
        deliver(self, [fleet.waveform(node) for _ in range(_LEARNING_BURSTS) for node in nodes], 1000)


def new_database(stack: ExitStack, kind: str) -> str:
    if kind == "postgresql":
        return stack.enter_context(Postgres()).new_database()
    return f"sqlite:///{scratch(stack)}/motorwatch.db"


def start(stack: ExitStack, url: str, motors: int, way: str = "mosquitto") -> Ours:
    """`way` is `mosquitto`, `window of 20`, `embedded broker` or `edge`."""
    mosquitto = None if way == "embedded broker" else broker(stack, 20 if way == "window of 20" else None)
    options = ["--broker", mosquitto.url] if mosquitto else []
    if way == "edge":
        store = stack.enter_context(Served(None, "--database", url, command="cloud"))
        for node in range(motors):  # A new edge is given the baselines of its site's motors.
            store.api.put(f"/sites/local/motors/{name(node)}").raise_for_status()
        intake = stack.enter_context(Served(scratch(stack), "--cloud", store.url, *options, command="edge"))
    else:
        store = intake = stack.enter_context(Served(scratch(stack), "--database", url, *options))
    return Ours(intake, store, mosquitto.port if mosquitto else intake.mqtt_port, url, motors)


def restore_learned(bench: Bench, url: str) -> None:
    """The plant is learned once, and kept as a backup."""
    backup = bench.kept / "learned.backup"
    if not backup.exists():
        with ExitStack() as stack:
            ours = start(stack, new_database(stack, "sqlite"), bench.motors)
            ours.learn()
            ours.age()
            assert ours.intake.stop() == 0
            run("backup", backup, "--database", ours.url)
    run("restore", backup, "--database", url)


@contextmanager
def learned(bench: Bench, database: str, way: str = "mosquitto") -> Iterator[Ours]:
    with ExitStack() as stack:
        restore_learned(bench, url := new_database(stack, database))
        yield woken(start(stack, url, bench.motors, way))


def woken(ours: Ours) -> Ours:
    """With every motor's monitor loaded, which a server does at the motor's first message."""
    deliver(ours, ours.fleet.next_readings(len(ours.fleet.nodes)))
    return ours


def run(*arguments: str | Path) -> str:
    done = motorwatch(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _epoch(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
