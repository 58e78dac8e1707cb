"""A year of a large plant. It goes through the store's write path, since MQTT would take too long."""

import json
from dataclasses import replace
from itertools import product

import msgspec
import numpy as np
from benchmarks.speed.bench import Bench
from benchmarks.speed.fleet import FAULTS, START, bursts, name, simulated, values
from tqdm import tqdm

from motorwatch_cloud.alerts import handling
from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.alerts.reconciling import Statement, reconcile
from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.plant import motors
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.series import motor_days, sealing
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.run_span import RunSpan
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.finding import Condition, Evidence, Figure, Finding, Trend
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport

YEAR_S = 365 * DAY_S
LAST = START - DAY_S  # With a day to spare, it shares no rollup with what comes by MQTT.
FIRST = LAST - YEAR_S
MOTORS, ALERTS = 5000, 100_000
LONG_MOTORS, READINGS_EACH = 20, 1_000_000  # The others have a reading a day.
CAPTURING_MOTORS = 2  # These have a waveform an hour.
_AT_ONCE, _READINGS_AT_ONCE = 1000, 40_000
_FAULTY_EVERY = 4  # Of the motors that send nothing by MQTT.
_COMMENT = "Changed the bearing at the next stop, and aligned the coupling."
_INDICATORS = ("vibration", "acceleration", "acceleration_peak", "crest_factor", "vibration_1x")
_EVIDENCE = Evidence(
    "Vibration is 5.2 mm/s, which is in ISO zone D. It has been rising for two days.",
    (Figure("Vibration", 5.2, "mm/s", 4.5, 1.1), Figure("Temperature", 71, "°C", 100, 62)),
    "vibration",
)


def add(store: Database, bench: Bench) -> None:
    count = max(bench.scaled(MOTORS), bench.motors)
    _describe(store, count, bench.motors)
    _add_past_alerts(store, bench.scaled(ALERTS), count)
    _add_running(store, count)
    _add_waveforms(store, bench.scaled(YEAR_S // HOUR_S))
    _add_readings(store, range(LONG_MOTORS), bench.scaled(READINGS_EACH))
    _add_readings(store, range(LONG_MOTORS, count), YEAR_S // DAY_S)
    _add_conditions(store, range(bench.motors, count))


def _describe(store: Database, count: int, learned: int) -> None:
    """The motors that have learned their baselines keep their ratings."""
    plates = {}
    for node in range(count):
        rated = simulated(node).design.motor(name(node)).model_dump(include=set(Nameplate.model_fields))
        place = {
            "name": f"Feed pump {node}",
            "area": f"Hall {node % 10}/Line {node % 70}",
            "criticality": ("high", "normal", "low")[node % 3],
        }
        plates[name(node)] = Nameplate(**place if node < learned else rated | place)
    with store.write() as db:
        motors.patch(db, plates)


def _add_readings(store: Database, nodes: range, each: int) -> None:
    """They are sealed as a server would."""
    loop = [json.loads(b"{%b}" % one) for one in values(0, None)]
    fields, table = tuple(loop[0]), np.array([list(one.values()) for one in loop]).T
    parts = list(product(map(name, nodes), range(0, each, _READINGS_AT_ONCE)))
    for motor, first in tqdm(parts, "readings", disable=None):
        seqs = np.arange(first, min(first + _READINGS_AT_ONCE, each))
        times = (FIRST + YEAR_S * seqs / each).round(3)
        made = Readings(
            motor, DRIVE_END, fields, times, table[:, seqs % len(loop)], np.zeros_like(seqs), seqs
        )
        StoreSink(store).commit(Batch([NodeReport(motor, motor, DRIVE_END, [made])]))
        for _ in sealing.seal_all(store, START):
            pass


def _add_running(store: Database, count: int) -> None:
    """Each motor runs for two shifts a day."""
    for day in tqdm(range(int(FIRST), int(LAST), DAY_S), "run hours", disable=None):
        stop = day + 16 * HOUR_S
        spans = RunSpan(day, stop, True), RunSpan(stop, day + DAY_S, False)
        with store.write() as db:
            motor_days.note(db, spans=product(map(name, range(count)), spans))


def _add_waveforms(store: Database, each: int) -> None:
    """Their indicators are random numbers, since no monitor sees them."""
    for node, first in product(range(CAPTURING_MOTORS), range(0, each, _AT_ONCE)):
        motor, seqs = name(node), np.arange(first, min(first + _AT_ONCE, each))
        loop, times = bursts(node, FAULTS[0] if node else None), FIRST + YEAR_S * seqs / each
        made = [
            msgspec.structs.replace(loop[seq % len(loop)], time=time, boot=1, seq=seq, point=DRIVE_END)
            for seq, time in zip(seqs.tolist(), times.tolist(), strict=True)
        ]
        levels = np.random.default_rng(first).uniform(1, 2, (len(_INDICATORS), len(seqs)))
        indicators = Readings(
            motor, DRIVE_END, _INDICATORS, times, levels, np.ones_like(seqs), seqs, "vibration"
        )
        StoreSink(store).commit(Batch([NodeReport(motor, motor, DRIVE_END, made, indicators=[indicators])]))


def _add_past_alerts(store: Database, count: int, motor_count: int) -> None:
    """Each has come and gone, and every second one has a verdict."""
    for first in tqdm(range(0, count, _AT_ONCE), "alerts", disable=None):
        with store.write() as db:
            for number in range(first, min(first + _AT_ONCE, count)):
                time, motor = FIRST + YEAR_S * number / count, name(number % motor_count)
                fault, severity = FAULTS[number % len(FAULTS)], "warning" if number % 7 else "critical"
                ended = Finding(f"past-{number}", fault, severity, 0.9, _EVIDENCE, *[time] * 4)
                reconcile(db, [Statement("motor", motor, motor, [], [ended], partial=True)], time)
            newest = alerts.select().where(alerts.c.raised_at.between(FIRST + YEAR_S * first / count, time))
            for alert in db.execute(newest).all()[::2]:
                verdict = "confirmed" if alert.id % 3 else "false_alarm"
                handling.close(db, alert.id, verdict, Act(alert.raised_at + HOUR_S, "admin", _COMMENT))


def _add_conditions(store: Database, nodes: range) -> None:
    """They take the condition of a motor that has learned. Some have an open alert with a forecast."""
    with store.read() as db:
        learned = db.execute(motors.motors.select().filter_by(id=name(0))).one().condition
    healthy, reports = msgspec.json.decode(learned, type=Condition), []
    for node in nodes:
        trend = Trend("rising", 0.1, act_by=START + node % 90 * DAY_S, remaining_life_days=(node % 90, 120))
        times = LAST - 3 * DAY_S, LAST - 2 * DAY_S + node, LAST
        severity = "warning" if node % 7 else "critical"
        found = Finding("open", FAULTS[node % 3], severity, 0.9, replace(_EVIDENCE, trend=trend), *times)
        findings = [] if node % _FAULTY_EVERY else [found]
        condition = replace(healthy, state="fault", reason=_EVIDENCE.summary) if findings else healthy
        reports.append(MotorReport(name(node), condition, findings))
    StoreSink(store).commit(Batch(motors=reports))
