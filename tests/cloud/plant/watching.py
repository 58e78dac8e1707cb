"""Feeds a real monitor, and commits what it makes of the measurements, as a pipeline does."""

import msgspec
from tests.models.motors import Logger, monitor

from motorwatch_cloud.plant import settings
from motorwatch_core.data.columns import in_columns
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport

SOUND = {"vibration": 1.2, "temperature": 60, "speed": 1468}


class WatchedMotor:
    """This is the motor `m`. Each node has the id of its point."""

    def __init__(self, api, sink, clock, **nameplate):
        api.put("/motors/m", json=nameplate).raise_for_status()
        self._api, self._sink, self._clock = api, sink, clock
        self._monitor, self._loggers = monitor(**nameplate), {}

    def run(self, minutes, **levels_by_point):
        """Each point's levels replace those of a sound motor, and None leaves a field out."""
        reports, step = [], 10 if minutes % 10 == 0 else 1  # Each delivery takes time to judge and to store.
        for _ in range(minutes // step):
            for point, levels in levels_by_point.items():
                logger = self._loggers.setdefault(point, Logger(base=SOUND, node=point))
                logger.time = self._clock.now
                reports.append(self._judge(point, logger(6 * step, **levels)))
            self._clock.now += 60 * step
        self._commit(reports)

    def capture(self, point, waveform, node=None):
        self._commit([self._judge(point, [msgspec.structs.replace(waveform, node=node or point)])])

    def points(self):
        return {one["point"]: one for one in self._api.get("/motors/m/points").json()["items"]}

    def states(self):
        return {name: one["state"] for name, one in self.points().items()}

    def _judge(self, point, records):
        report = NodeReport(records[0].node, "m", point, in_columns(records), heard_at=records[-1].time)
        report.place("m", point)
        report.indicators = self._monitor.observe(report.measurements).indicators
        return report

    def _commit(self, reports):
        with self._sink.database.read() as db:
            revision = settings.revision_of(db, "m")
        found = MotorReport("m", self._monitor.condition, self._monitor.findings, revision=revision)
        self._sink.commit(Batch(reports, [found]))
