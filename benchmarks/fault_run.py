"""Kills servers at random under nodes that honour receipts, and compares the store with an undisturbed run's.

From the repository's root: python -m benchmarks.fault_run [RECORDS [KILLS [SEED]]]
"""

import itertools
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tests.running import TOKEN, Served, eventually
from tests.services import Cable, Postgres, StackBroker

from motorwatch_core.data.measurement import Reading
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.nodes.api_client import ApiClient
from motorwatch_edge.nodes.node_publisher import NodePublisher
from motorwatch_models.simulation.plant import simulated_motor

FAULTS = [
    "overheating",
    "unbalance",
    "bearing_outer_race",
    None,
    "sensor_fault",
    "overload",
    "broken_rotor_bar",
    None,
]
START, SPAN_S = 1.7e9, 7 * 3600
READINGS_PER_MESSAGE = 20  # Less than a monitor's time between saves, so that a kill finds unsaved work.
ALERT_FIELDS = (
    "motor",
    "fault",
    "severity",
    "state",
    "started_at",
    "raised_at",
    "seen_at",
    "ended_at",
    "evidence",
)


@dataclass
class Outcome:
    records: Counter
    alerts: list


class Plant:
    def __init__(self, records, motors=8):
        interval_s = SPAN_S * motors / records
        simulated = [simulated_motor(f"m{n}", START, n, FAULTS[n], interval_s) for n in range(motors)]
        self.motors = [one.motor for one in simulated]
        sent = [one.advance(START + SPAN_S) for one in simulated]
        self.records = Counter(_mark(m.node, m.time) for own in sent for m in own)
        # Like the firmware, a node has one message under way at a time.
        self.rounds = list(itertools.zip_longest(*map(_messages, sent), fillvalue=[]))


def run_serve(plant, folder, kills, seed):
    with Served(folder / f"serve-{kills}") as server:
        broker = BrokerAddress("127.0.0.1", server.mqtt_port, "admin", TOKEN)
        _publish(plant, server, broker, [_crash(server)] * kills, random.Random(seed))
        return _outcome(plant, server)


def run_stack(plant, folder, kills, seed):
    chance = random.Random(seed)
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        broker = stack.enter_context(StackBroker(folder / "broker"))
        cloud = stack.enter_context(Served(None, "--database", postgres.new_database(), command="cloud"))
        cable = stack.enter_context(Cable(cloud.url))
        edge = stack.enter_context(
            Served(folder / "edge", "--cloud", cable.url, *broker.options, command="edge")
        )
        events = [
            _crash(part)
            for part in itertools.islice(itertools.cycle([cloud, broker, postgres, edge]), kills - 1)
        ]
        chance.shuffle(events)
        at = len(events) // 2
        events[at:at] = [lambda _: cable.pull(), _crash(edge), lambda _: cable.plug()]
        _publish(plant, cloud, BrokerAddress.parse(broker.url), events, chance)
        eventually(lambda: edge.metrics()['outbox_batches{state="waiting"}'] == 0, 300)
        return _outcome(plant, cloud)


def compare(plant, outcome, calm):
    return {
        "sent": plant.records.total(),
        "lost": (plant.records - outcome.records).total(),
        "doubled": (outcome.records - plant.records).total(),
        "alerts": len(outcome.alerts),
        "same alerts": outcome.alerts == calm.alerts,
    }


def _crash(part):
    def crash(chance):
        time.sleep(chance.uniform(0, 0.3))
        part.kill()
        time.sleep(chance.uniform(0, 1))
        part.start()

    return crash


def _publish(plant, server, broker, events, chance):
    """Each event begins in a round of its own, and goes on while the nodes do."""
    for motor in plant.motors:
        ApiClient(server.url, TOKEN).describe(motor.id, motor)
    share = len(plant.rounds) // (len(events) + 1)
    due = {number * share + chance.randrange(share): event for number, event in enumerate(events)}
    with NodePublisher(broker, [motor.id for motor in plant.motors]) as nodes, ThreadPoolExecutor(1) as thread:
        under_way = thread.submit(int)
        for number, messages in enumerate(plant.rounds):
            if number in due:
                under_way.result()
                under_way = thread.submit(due[number], chance)
            for message in messages:
                nodes.send(message)
            nodes.flush()
        under_way.result()


def _messages(measurements):
    for is_reading, run in itertools.groupby(measurements, lambda m: isinstance(m, Reading)):
        while message := list(itertools.islice(run, READINGS_PER_MESSAGE if is_reading else 1)):
            yield message


def _mark(motor, seconds):
    return motor, datetime.fromtimestamp(seconds, UTC)


def _outcome(plant, server):
    records = Counter(
        (motor.id, datetime.fromisoformat(item["time"]))
        for motor in plant.motors
        for kind in ("readings", "waveforms")
        for item in server.items(f"/motors/{motor.id}/{kind}")
    )
    alerts = [[alert[name] for name in ALERT_FIELDS] for alert in server.items("/alerts")]
    return Outcome(records, sorted(alerts, key=repr))


def main(records=100_000, kills=24, seed=1):
    plant, passed = Plant(records), True
    with tempfile.TemporaryDirectory() as folder:
        with redirect_stdout(sys.stderr):  # The servers' logs.
            calm = run_serve(plant, Path(folder), 0, seed)
        for run in (run_serve, run_stack):
            with redirect_stdout(sys.stderr):
                result = compare(plant, run(plant, Path(folder), kills, seed), calm)
            print(f"{run.__name__}, {kills} kills: {result}", flush=True)
            passed &= result["same alerts"] and not result["lost"] and not result["doubled"]
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
